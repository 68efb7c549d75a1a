"""Finds the stored comment of each row, from the surest sign to the least sure."""

from collections.abc import Callable

from sqlalchemy import Connection

from crawlers.ingest.identity.batch import Batch
from crawlers.ingest.identity.edits import match_edited, match_edited_elsewhere
from crawlers.ingest.identity.entries import Entry
from crawlers.ingest.identity.erased import Erased
from crawlers.ingest.identity.likeness import Likeness, Votes, is_signed
from crawlers.ingest.identity.numbering import Numbering
from crawlers.ingest.identity.repeats import find_repeats
from crawlers.ingest.identity.twins import Twins, is_copy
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
        likeness_of: Callable[[Row], Likeness],
        erased: Erased,
    ) -> None:
        self._connection, self._source, self._numbering = connection, source, numbering
        self._likeness_of, self._erased = likeness_of, erased
        self._twins = Twins(connection)
        self._last_votes: dict[int, Votes] = {}
        self._votes_on_repeats = Votes()
        # Whether the rows so far were stored comments that have been numbered anew.
        self._is_copy = False

    def match(self, entries: list[Entry]) -> list[Entry]:
        """Gives each entry its comment, which has no versions if it is new. Drops the erased."""
        numbering, erased = self._numbering, self._erased
        batch = Batch(self._connection, entries, numbering, self._likeness_of, self._last_votes)
        self._last_votes = batch.votes
        match_unchanged(batch)
        erased.look_up(batch.open)
        if erased.has_marks:
            batch.drop(set(filter(erased.has_words, batch.open)))
        if not numbering.is_of_crawl:
            self._match_renumbered(batch)
        match_edited(batch, self._source)
        match_edited_elsewhere(batch, self._twins)
        if erased.has_marks:
            self._drop_edits_of_erased(batch)
        self._add_the_rest(batch)
        self._number(batch)
        erased.follow(batch.erased, numbering.current)
        return batch.entries

    def _match_renumbered(self, batch: Batch) -> None:
        """Matches the rows whose content is stored under another id."""
        if not (found := self._twins.of(batch.open)):
            self._is_copy &= not batch.open
            return
        expired = set(filter(self._erased.may_have_expired, batch.open)) - found.keys()
        if not self._numbering.is_resumed:
            rest = [entry for entry in batch.open if entry not in expired]
            contested = sum(entry.id_key in batch.bearers for entry in rest)
            self._is_copy = is_copy(found, rest, contested, self._is_copy)
        if self._is_copy:
            batch.drop(expired)
        chosen: dict[int, tuple[Entry, bytes]] = {}
        for entry, candidates in found.items():
            # An id that is trusted and names other words would otherwise make this an edit.
            is_swap = any(batch.votes_on(one).is_trusted for one in batch.free_bearers(entry))
            if self._is_copy or is_swap or is_signed(self._likeness_of(entry.row)):
                twin = candidates.first_free(entry, lambda n: n in chosen or batch.is_taken(n))
                if twin:
                    chosen[twin.comment_id] = entry, twin.key
        batch.load(key for _, key in chosen.values())
        for entry, key in chosen.values():
            batch.take(entry, batch.comments[key])
        self._numbering.has_moves |= bool(chosen)
        batch.close_matched()

    def _drop_edits_of_erased(self, batch: Batch) -> None:
        numbering = self._numbering

        def is_trusted(number: int) -> bool:
            is_own = numbering.is_of_crawl or number == numbering.current
            return not numbering.has_moves and (is_own or batch.votes[number].is_trusted)

        def is_edit(entry: Entry) -> bool:
            if numbering.has_moves and self._erased.has_signature(entry):
                return True
            # With nothing else to go by, an id past the known ones has merely come free.
            is_bare = not (entry.row.author or entry.row.created_at or numbering.is_of_crawl)
            is_free = is_bare and _as_count(entry) > highest
            return not is_free and self._erased.has_place(entry, is_trusted)

        highest = max((_as_count(entry) for entry in batch.entries if entry.comment), default=0)
        batch.drop(set(filter(is_edit, batch.open)))

    def _add_the_rest(self, batch: Batch) -> None:
        """What is left repeats an earlier row of the file, or is a new comment."""
        repeats, erased = find_repeats(batch, self._votes_on_repeats), self._erased
        new_ids = raw.new_comment_ids(self._connection, len(batch.open) - len(repeats))
        for entry in batch.open:
            if earlier := repeats.get(entry):
                entry.comment = earlier.comment
                continue
            comment_id, key = next(new_ids), entry.id_key
            # Replies to an erased comment still point to its key.
            if key in batch.comments or (erased.has_marks and erased.has_id(entry)):
                key = later_key(key, comment_id)
            entry.comment = batch.comments[key] = StoredComment(comment_id, key)

    def _number(self, batch: Batch) -> None:
        """Gives each row its numbering, and sees to it that its id there leads to its comment."""
        trusted = {number for number, votes in batch.votes.items() if votes.is_trusted}
        distrusted = {n for n, votes in batch.votes.items() if votes.changed > 1} - trusted
        holders = None
        if batch.has_repeated_ids:
            holders = {(id_key, one.numbering): one.comment for id_key, one in batch.come_before}
        reuses_ids = bool(distrusted) or self._votes_on_repeats.changed > 1
        self._numbering.assign(batch.entries, trusted, distrusted, holders, reuses_ids)
        aliases = {
            one.id: Alias(one.id, self._source, one.key, e.id_key, e.numbering, e.content_hash)
            for e in batch.entries
            if (one := e.comment) and _needs_alias(batch, e, one)
        }
        identity.save_aliases(self._connection, aliases.values())


def _as_count(entry: Entry) -> int:
    """Its id as a number; 0 if it is none, or too long to be a count."""
    external_id = entry.row.external_id or ""
    return int(external_id) if external_id.isdecimal() and len(external_id) < 15 else 0


def _needs_alias(batch: Batch, entry: Entry, comment: StoredComment) -> bool:
    for bearer in reversed(batch.bearers.get(entry.id_key, ())):
        if bearer.numbering == entry.numbering:
            is_up_to_date = bearer.alias_hash in (None, entry.content_hash)
            return not (bearer.comment is comment and is_up_to_date)
    return comment.key != entry.id_key or bool(comment.versions)
