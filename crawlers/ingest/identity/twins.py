"""Stored comments that have a row's content, whatever their id."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import Entry
from crawlers.ingest.identity.likeness import says_little
from db.queries import identity, raw
from db.queries.identity import Twin

# Fewer rows than this may be alike by chance.
FEWEST_ROWS_OF_A_COPY = 3
# A text such as "Thanks" comes in every batch. Its twins are fetched once.
_MANY = 10


class Candidates:
    """The twins of one content in one outlet."""

    def __init__(self, twins: list[Twin]) -> None:
        self.count = len({twin.comment_id for twin in twins})
        self._waiting = twins[::-1]

    def first_free(self, entry: Entry, is_taken: Callable[[int], bool]) -> Twin | None:
        while self._waiting and is_taken(self._waiting[-1].comment_id):
            self._waiting.pop()
        free = (twin for twin in reversed(self._waiting) if not is_taken(twin.comment_id))
        return next((twin for twin in free if _is_same_second(twin, entry)), None)


class Twins:
    """Looks among the comments that were stored before this file."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._until = raw.last_revision(connection)
        self._common: dict[int, dict[str, Candidates]] = {}

    def of(self, entries: list[Entry]) -> dict[Entry, Candidates]:
        if not (self._until and entries):
            return {}
        wanted = {entry.content_hash for entry in entries} - self._common.keys()
        stored = identity.twins(self._connection, wanted, self._until)
        found = {content: _by_outlet(twins) for content, twins in stored.items()}
        self._common |= {
            content: found[content] for content in found if len(stored[content]) > _MANY
        }
        found |= self._common
        return {
            entry: candidates
            for entry in entries
            if entry.content_hash in found
            and (candidates := found[entry.content_hash].get(_outlet(entry)))
        }

    def near(self, entries: list[Entry]) -> dict[Entry, list[Twin]]:
        """Those with the same thread, author and minute."""
        if not (self._until and entries):
            return {}
        hashes = {entry.content_hash for entry in entries}
        found = identity.near_twins(self._connection, hashes, self._until)
        return {
            entry: [t for t in found[entry.content_hash] if t.outlet.casefold() == _outlet(entry)]
            for entry in entries
            if entry.content_hash in found
        }


def is_copy(
    found: Mapping[Entry, Candidates], entries: list[Entry], contested: int, was_copy: bool
) -> bool:
    """Whether these rows are stored comments that were numbered anew, perhaps with some new ones.

    `contested` of them have the id of a stored comment. Texts that many have written say nothing.
    `was_copy` is the answer for the file's rows before these.
    """
    single = {e.content_hash: e.row.text for e, twins in found.items() if twins.count == 1}
    common = sum(twins.count > 1 for twins in found.values())
    expected = min(contested or len(entries), len(entries)) - common
    if was_copy:
        return len(single) * 2 >= expected
    return are_most(len(single), sum(map(says_little, single.values())), expected)


def are_most(known: int, brief: int, rows: int) -> bool:
    """Whether so many known texts, some of them a word or two, make the rows a copy."""
    return known >= FEWEST_ROWS_OF_A_COPY and ((known - brief) * 2 > rows or known >= 0.9 * rows)


def _by_outlet(twins: list[Twin]) -> dict[str, Candidates]:
    outlets = defaultdict(list)
    for twin in twins:
        outlets[twin.outlet.casefold()].append(twin)
    return {outlet: Candidates(its) for outlet, its in outlets.items()}


def _outlet(entry: Entry) -> str:
    return (entry.row.outlet or "").casefold()


def _is_same_second(twin: Twin, entry: Entry) -> bool:
    """A comment that was sent twice has two. A spreadsheet may have dropped the seconds."""
    old, new = twin.created_at, entry.row.created_at
    if not (old and new) or entry.row.is_date_relative:
        return True
    return not (old.second and new.second) or abs((old - new).total_seconds()) < 1
