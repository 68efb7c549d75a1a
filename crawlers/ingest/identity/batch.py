"""Holds a batch of rows while it is matched, and the stored comments that have had their ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.likeness import TRUSTED, Likeness, Votes
from crawlers.ingest.identity.numbering import Numbering
from crawlers.records.rows import Row
from db.queries import identity, sources
from db.queries.identity import Bearer, StoredComment

BEARERS_TO_COMPARE = 20


class Batch:
    def __init__(
        self,
        connection: Connection,
        entries: list[BatchEntry],
        numbering: Numbering,
        likeness_of: Callable[[Row], Likeness],
        last_votes: Mapping[int, Votes],
    ) -> None:
        self._connection, self.numbering, self.likeness_of = connection, numbering, likeness_of
        # `unmatched` are the entries that have no comment yet. Erased ones leave both lists.
        self.entries = self.unmatched = entries
        self.erased: list[BatchEntry] = []
        self.comments: dict[bytes, StoredComment] = {}
        self.likenesses: dict[bytes, Likeness] = {}
        # These are the ids of the comments that rows of this batch have been matched with.
        self.matched_ids: set[int] = set()
        self.bearers = self._find_bearers()
        pairs = [(id_key, one) for id_key, bearers in self.bearers.items() for one in bearers]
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

    def votes_on(self, bearer: Bearer) -> Votes:
        return TRUSTED if self.numbering.is_of_crawl else self.votes[bearer.numbering]

    def free_bearers(self, entry: BatchEntry) -> list[Bearer]:
        """Returns the comments that have had the row's id, and that no row has matched yet."""
        bearers = self.bearers.get(entry.id_key, [])[-BEARERS_TO_COMPARE:]
        return [
            b for b in bearers if b.comment.id not in self.matched_ids and self.numbering.is_free(b)
        ]

    def is_matched(self, comment_id: int) -> bool:
        return comment_id in self.matched_ids or bool(self.numbering.has_seen(comment_id))

    def was_only_row(self, comment: StoredComment) -> bool:
        read = sources.get(self._connection, comment.versions[0].source_run_id)
        return bool(read.rows_read == 1)

    def assign(
        self, entry: BatchEntry, comment: StoredComment, bearer: Bearer | None = None
    ) -> None:
        entry.comment, entry.bearer = comment, bearer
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

    def load_likenesses(self, keys: Iterable[bytes]) -> None:
        """Merges each comment's versions, so that the author of a deleted comment still counts."""
        if wanted := set(keys) - self.likenesses.keys():
            for version in identity.versions_in_full(self._connection, wanted):
                key = version.pop("key")
                newer = self.likeness_of(Row(**version))
                self.likenesses[key] = self.likenesses.get(key, Likeness()).updated_by(newer)

    def _find_bearers(self) -> dict[bytes, list[Bearer]]:
        """Maps each id key to the stored comments that have had it, the earliest first."""
        id_keys = [entry.id_key for entry in self.entries]
        self.load(id_keys)
        bearers = {k: [Bearer(one, one.versions[0].numbering)] for k, one in self.comments.items()}
        if identity.has_aliases(self._connection):
            hashes = (entry.content_hash for entry in self.entries)
            found = identity.aliases_of(self._connection, id_keys, hashes, self.numbering.current)
            self.load(alias.key for alias in found)
            for alias in found:
                bearer = Bearer(self.comments[alias.key], alias.numbering, alias.content_hash)
                bearers.setdefault(alias.id_key, []).append(bearer)
        return bearers
