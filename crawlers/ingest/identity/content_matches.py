"""Finds the stored comments that have a row's content, whatever their id."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import is_brief
from db.queries import identity, raw
from db.queries.identity import ContentMatch

# Fewer rows than this may be alike by chance.
FEWEST_ROWS_OF_A_COPY = 3
# A text such as "Thanks" comes in every batch. Its matches are fetched once.
_MANY = 10


class MatchGroup:
    """Holds the stored comments that have one content in one outlet."""

    def __init__(self, content_matches: list[ContentMatch]) -> None:
        self.count = len({content_match.comment_id for content_match in content_matches})
        self._waiting = content_matches[::-1]

    def first_free(
        self, entry: BatchEntry, is_matched: Callable[[int], bool]
    ) -> ContentMatch | None:
        while self._waiting and is_matched(self._waiting[-1].comment_id):
            self._waiting.pop()
        free = (
            content_match
            for content_match in reversed(self._waiting)
            if not is_matched(content_match.comment_id)
        )
        return next(
            (content_match for content_match in free if _is_same_second(content_match, entry)), None
        )


class MatchFinder:
    """Looks among the comments that were stored before this file."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._until = raw.last_revision(connection)
        self._common: dict[int, dict[str, MatchGroup]] = {}

    def of(self, entries: list[BatchEntry]) -> dict[BatchEntry, MatchGroup]:
        if not (self._until and entries):
            return {}
        wanted = {entry.content_hash for entry in entries} - self._common.keys()
        stored = identity.content_matches(self._connection, wanted, self._until)
        found = {
            content: _by_outlet(content_matches) for content, content_matches in stored.items()
        }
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

    def near(self, entries: list[BatchEntry]) -> dict[BatchEntry, list[ContentMatch]]:
        """Finds the stored comments with each row's thread, author and minute."""
        if not (self._until and entries):
            return {}
        hashes = {entry.content_hash for entry in entries}
        found = identity.near_content_matches(self._connection, hashes, self._until)
        return {
            entry: [t for t in found[entry.content_hash] if t.outlet.casefold() == _outlet(entry)]
            for entry in entries
            if entry.content_hash in found
        }


def is_copy(
    found: Mapping[BatchEntry, MatchGroup],
    entries: list[BatchEntry],
    with_known_id: int,
    was_copy: bool,
) -> bool:
    """Whether these rows are stored comments that were renumbered, perhaps with some new ones.

    `with_known_id` of them have the id of a stored comment. Texts that many have written do not
    count. `was_copy` is the answer for the file's rows before these.
    """
    single = {
        e.content_hash: e.row.text
        for e, content_matches in found.items()
        if content_matches.count == 1
    }
    common = sum(content_matches.count > 1 for content_matches in found.values())
    expected = min(with_known_id or len(entries), len(entries)) - common
    if was_copy:
        return len(single) * 2 >= expected
    return are_most(len(single), sum(map(is_brief, single.values())), expected)


def are_most(known: int, brief: int, rows: int) -> bool:
    """Whether `known` stored texts, of which `brief` are a word or two, make the rows a copy."""
    return known >= FEWEST_ROWS_OF_A_COPY and ((known - brief) * 2 > rows or known >= 0.9 * rows)


def _by_outlet(content_matches: list[ContentMatch]) -> dict[str, MatchGroup]:
    outlets = defaultdict(list)
    for content_match in content_matches:
        outlets[content_match.outlet.casefold()].append(content_match)
    return {outlet: MatchGroup(group) for outlet, group in outlets.items()}


def _outlet(entry: BatchEntry) -> str:
    return (entry.row.outlet or "").casefold()


def _is_same_second(content_match: ContentMatch, entry: BatchEntry) -> bool:
    """Tells a comment from group double post, unless a spreadsheet has dropped the seconds."""
    old, new = content_match.created_at, entry.row.created_at
    if not (old and new) or entry.row.is_date_relative:
        return True
    return not (old.second and new.second) or abs((old - new).total_seconds()) < 1
