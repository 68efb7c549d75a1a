"""Holds a batch of rows while it is matched, and the stored comments that have had their ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import TRUSTED, Fingerprint, Votes
from crawlers.ingest.identity.numbering import Numbering
from crawlers.records.rows import Row
from db.queries import identity, sources
from db.queries.identity import IdHolder, StoredComment

HOLDERS_TO_COMPARE = 20


class Batch:
    def __init__(
        self,
        connection: Connection,
        entries: list[BatchEntry],
        numbering: Numbering,
        fingerprint_of: Callable[[Row], Fingerprint],
        last_votes: Mapping[int, Votes],
    ) -> None:
        self._connection, self.numbering, self.fingerprint_of = (
            connection,
            numbering,
            fingerprint_of,
        )
        # `unmatched` are the entries that have no comment yet. Erased ones leave both lists.
        self.entries = self.unmatched = entries
        self.erased: list[BatchEntry] = []
        self.comments: dict[bytes, StoredComment] = {}
        self.fingerprints: dict[bytes, Fingerprint] = {}
        # These are the ids of the comments that rows of this batch have been matched with.
        self.matched_ids: set[int] = set()
        self.holders = self._find_holders()
        pairs = [(id_key, one) for id_key, holders in self.holders.items() for one in holders]
        self.free = [pair for pair in pairs if numbering.is_free(pair[1])]
        # EarlierRow batches of the file have brought these comments under these ids.
        self.seen_before = [pair for pair in pairs if numbering.has_seen_under_its_id(pair[1])]
        has_distinct_ids = len({entry.id_key for entry in entries}) == len(entries)
        self.has_repeated_ids = bool(self.seen_before) or not has_distinct_ids
        # Each numbering has its votes. They begin with the last batch's verdict, since a file's
        # final batch may be too short to judge by itself.
        self.votes: dict[int, Votes] = defaultdict(Votes)
        for number, votes in last_votes.items():
            if votes.kept + votes.changed > 2:
                self.votes[number] = Votes(kept=2) if votes.is_trusted else Votes(changed=2)

    def votes_on(self, holder: IdHolder) -> Votes:
        return TRUSTED if self.numbering.is_of_crawl else self.votes[holder.numbering]

    def free_holders(self, entry: BatchEntry) -> list[IdHolder]:
        """Returns the comments that have had the row's id, and that no row has matched yet."""
        holders = self.holders.get(entry.id_key, [])[-HOLDERS_TO_COMPARE:]
        return [
            b for b in holders if b.comment.id not in self.matched_ids and self.numbering.is_free(b)
        ]

    def is_matched(self, comment_id: int) -> bool:
        return comment_id in self.matched_ids or bool(self.numbering.has_seen(comment_id))

    def was_only_row(self, comment: StoredComment) -> bool:
        read = sources.get(self._connection, comment.versions[0].source_run_id)
        return bool(read.rows_read == 1)

    def assign(
        self, entry: BatchEntry, comment: StoredComment, holder: IdHolder | None = None
    ) -> None:
        entry.comment, entry.holder = comment, holder
        self.matched_ids.add(comment.id)

    def remove_matched(self) -> None:
        self.unmatched = [entry for entry in self.unmatched if entry.comment is None]

    def drop(self, erased: set[BatchEntry]) -> None:
        if erased:
            self.erased += erased
            self.entries = [entry for entry in self.entries if entry not in erased]
            self.unmatched = [entry for entry in self.unmatched if entry not in erased]

    def load(self, keys: Iterable[bytes]) -> None:
        """Fetches the comments with these keys into `comments`."""
        if wanted := set(keys) - self.comments.keys():
            self.comments |= identity.comments_with(self._connection, wanted)

    def load_fingerprints(self, keys: Iterable[bytes]) -> None:
        """Merges each comment's versions, so that the author of a deleted comment still counts."""
        if wanted := set(keys) - self.fingerprints.keys():
            for version in identity.versions_in_full(self._connection, wanted):
                key = version.pop("key")
                newer = self.fingerprint_of(Row(**version))
                self.fingerprints[key] = self.fingerprints.get(key, Fingerprint()).updated_by(newer)

    def _find_holders(self) -> dict[bytes, list[IdHolder]]:
        """Maps each id key to the stored comments that have had it, the earliest first."""
        id_keys = [entry.id_key for entry in self.entries]
        self.load(id_keys)
        holders = {
            k: [IdHolder(one, one.versions[0].numbering)] for k, one in self.comments.items()
        }
        if identity.has_aliases(self._connection):
            hashes = (entry.content_hash for entry in self.entries)
            found = identity.aliases_of(self._connection, id_keys, hashes, self.numbering.current)
            self.load(alias.key for alias in found)
            for alias in found:
                holder = IdHolder(self.comments[alias.key], alias.numbering, alias.content_hash)
                holders.setdefault(alias.id_key, []).append(holder)
        return holders
