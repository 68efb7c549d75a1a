"""Finds the stored comment of each row, from the strongest evidence to the weakest."""

from collections.abc import Callable

from sqlalchemy import Connection

from crawlers.ingest.identity.batch import Batch
from crawlers.ingest.identity.content_matches import MatchFinder, is_copy
from crawlers.ingest.identity.edits import match_edited, match_edited_by_author
from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.erased import ErasureFilter
from crawlers.ingest.identity.fingerprints import Fingerprint, Votes, is_signed
from crawlers.ingest.identity.numbering import Numbering
from crawlers.ingest.identity.repeats import find_repeats
from crawlers.ingest.identity.unchanged import match_unchanged
from crawlers.records.rows import Row
from db.keys import later_key
from db.queries import identity, raw
from db.queries.identity import Alias, StoredComment


class Matcher:
    """Matches the batches of one file, or of one crawl."""

    def __init__(
        self,
        connection: Connection,
        source: str,
        numbering: Numbering,
        fingerprint_of: Callable[[Row], Fingerprint],
        erased: ErasureFilter,
    ) -> None:
        self._connection, self._source, self._numbering = connection, source, numbering
        self._fingerprint_of, self._erased = fingerprint_of, erased
        self._content_matches = MatchFinder(connection)
        self._last_votes: dict[int, Votes] = {}
        self._votes_on_repeats = Votes()
        # This says whether the rows so far were stored comments that have been renumbered.
        self._is_copy = False

    def match(self, entries: list[BatchEntry]) -> list[BatchEntry]:
        """Gives each entry its comment, which has no versions if it is new. Drops erased rows."""
        numbering, erased = self._numbering, self._erased
        batch = Batch(self._connection, entries, numbering, self._fingerprint_of, self._last_votes)
        self._last_votes = batch.votes
        match_unchanged(batch)
        erased.look_up(batch.unmatched)
        if erased.has_marks:
            batch.drop(set(filter(erased.has_text, batch.unmatched)))
        if not numbering.is_of_crawl:
            self._match_renumbered(batch)
        match_edited(batch, self._source)
        match_edited_by_author(batch, self._content_matches)
        if erased.has_marks:
            self._drop_edits_of_erased(batch)
        self._add_the_rest(batch)
        self._number(batch)
        erased.update_marks(batch.erased, numbering.current)
        return batch.entries

    def _match_renumbered(self, batch: Batch) -> None:
        """Matches the rows whose content is stored under another id."""
        if not (found := self._content_matches.of(batch.unmatched)):
            self._is_copy &= not batch.unmatched
            return
        expired = set(filter(self._erased.may_have_expired, batch.unmatched)) - found.keys()
        if not self._numbering.is_resumed:
            rest = [entry for entry in batch.unmatched if entry not in expired]
            with_known_id = sum(entry.id_key in batch.holders for entry in rest)
            self._is_copy = is_copy(found, rest, with_known_id, self._is_copy)
        if self._is_copy:
            batch.drop(expired)
        chosen: dict[int, tuple[BatchEntry, bytes]] = {}
        for entry, candidates in found.items():
            # An id that is trusted and names other words would otherwise make this an edit.
            is_swap = any(batch.votes_on(one).is_trusted for one in batch.free_holders(entry))
            if self._is_copy or is_swap or is_signed(self._fingerprint_of(entry.row)):
                content_match = candidates.first_free(
                    entry, lambda n: n in chosen or batch.is_matched(n)
                )
                if content_match:
                    chosen[content_match.comment_id] = entry, content_match.key
        batch.load(key for _, key in chosen.values())
        for entry, key in chosen.values():
            batch.assign(entry, batch.comments[key])
        self._numbering.has_moves |= bool(chosen)
        batch.remove_matched()

    def _drop_edits_of_erased(self, batch: Batch) -> None:
        numbering = self._numbering

        def is_trusted(number: int) -> bool:
            is_own = numbering.is_of_crawl or number == numbering.current
            return not numbering.has_moves and (is_own or batch.votes[number].is_trusted)

        def is_edit(entry: BatchEntry) -> bool:
            if numbering.has_moves and self._erased.has_signature(entry):
                return True
            # A row with neither author nor date, and an id past the known ones, merely reuses that
            # id.
            is_bare = not (entry.row.author or entry.row.created_at or numbering.is_of_crawl)
            is_free = is_bare and _as_count(entry) > highest
            return not is_free and self._erased.is_edit(entry, is_trusted)

        highest = max((_as_count(entry) for entry in batch.entries if entry.comment), default=0)
        batch.drop(set(filter(is_edit, batch.unmatched)))

    def _add_the_rest(self, batch: Batch) -> None:
        """Matches each remaining row with an earlier row of the file, or makes it a new comment."""
        repeats, erased = find_repeats(batch, self._votes_on_repeats), self._erased
        new_ids = raw.new_comment_ids(self._connection, len(batch.unmatched) - len(repeats))
        for entry in batch.unmatched:
            if earlier := repeats.get(entry):
                entry.comment = earlier.comment
                continue
            comment_id, key = next(new_ids), entry.id_key
            # Replies to an erased comment still point to its key.
            if key in batch.comments or (erased.has_marks and erased.has_id(entry)):
                key = later_key(key, comment_id)
            entry.comment = batch.comments[key] = StoredComment(comment_id, key)

    def _number(self, batch: Batch) -> None:
        """Gives each row its numbering, and saves an alias where its id needs one."""
        trusted = {number for number, votes in batch.votes.items() if votes.is_trusted}
        distrusted = {n for n, votes in batch.votes.items() if votes.changed > 1} - trusted
        holders = None
        if batch.has_repeated_ids:
            holders = {(id_key, one.numbering): one.comment for id_key, one in batch.seen_before}
        reuses_ids = bool(distrusted) or self._votes_on_repeats.changed > 1
        self._numbering.assign(batch.entries, trusted, distrusted, holders, reuses_ids)
        aliases = {
            one.id: Alias(one.id, self._source, one.key, e.id_key, e.numbering, e.content_hash)
            for e in batch.entries
            if (one := e.comment) and _needs_alias(batch, e, one)
        }
        identity.save_aliases(self._connection, aliases.values())


def _as_count(entry: BatchEntry) -> int:
    """Returns the row's id as a number, or 0 if it is none or too long to be a count."""
    external_id = entry.row.external_id or ""
    return int(external_id) if external_id.isdecimal() and len(external_id) < 15 else 0


def _needs_alias(batch: Batch, entry: BatchEntry, comment: StoredComment) -> bool:
    for holder in reversed(batch.holders.get(entry.id_key, ())):
        if holder.numbering == entry.numbering:
            is_up_to_date = holder.alias_hash in (None, entry.content_hash)
            return not (holder.comment is comment and is_up_to_date)
    return comment.key != entry.id_key or bool(comment.versions)
