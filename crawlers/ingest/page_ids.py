"""Keeps a comment's id from night to night, on pages whose ids are missing or mere positions."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Mapping
from itertools import chain, count, islice
from typing import Any, NamedTuple, Self

from crawlers.engine.items import GENERATED_ID
from crawlers.ingest.identity.fingerprints import keeps_most_words
from crawlers.records.rows import Row

_UNIQUE_TEXT_LENGTH = 100
_CANDIDATES_TO_COMPARE = 20


class SeenComment(NamedTuple):
    id: str
    author: str | None
    date: Any  # It is None if relative, since that reads differently each night.
    text: str | None

    @classmethod
    def of(cls, row: Row) -> Self:
        date = None if row.is_date_relative else row.created_at
        return cls(row.external_id or "", row.author, date, row.text)


# Two comments are the same if one of these gives both the same true value. The surest is first.
_MATCH_KEYS: list[Callable[[SeenComment], object]] = [
    lambda seen: seen,
    lambda seen: seen[1:],
    lambda seen: not seen.id.startswith(GENERATED_ID) and (seen.id, seen.text),
    lambda seen: len(seen.text or "") > _UNIQUE_TEXT_LENGTH and seen.text,
]


def with_stored_ids(
    rows: list[Row], stored: Mapping[str, SeenComment], taken: Container[str]
) -> list[Row]:
    """Gives each row of a thread its stored id, or else one that no other comment has had."""
    found = list(map(SeenComment.of, rows))
    ids = _match(found, {name: seen for name, seen in stored.items() if name not in taken})
    given: dict[str | None, str] = {}
    used: set[str] = set()
    renamed = []
    for position, (row, seen) in enumerate(zip(rows, found, strict=True)):
        names = chain([seen.id], (f"{seen.id}{GENERATED_ID}{number}" for number in count(2)))
        free = (n for n in names if n not in stored and n not in taken and n not in used)
        used.add(name := ids.get(position) or next(free))
        parent = given.get(row.parent_external_id, row.parent_external_id)
        given[seen.id] = name
        renamed.append(row._replace(external_id=name, parent_external_id=parent))
    return renamed


def _match(found: list[SeenComment], free: dict[str, SeenComment]) -> dict[int, str]:
    """Maps positions in `found` to the ids of the stored comments that they match."""
    ids: dict[int, str] = {}
    for match_key in _MATCH_KEYS:
        waiting: dict[object, deque[str]] = defaultdict(deque)
        for name, seen in free.items():
            waiting[match_key(seen)].append(name)
        for position, seen in enumerate(found):
            if position not in ids and (key := match_key(seen)) and waiting.get(key):
                ids[position] = free.pop(waiting[key].popleft()).id

    left = {position: seen for position, seen in enumerate(found) if position not in ids}
    by_author: dict[str | None, list[SeenComment]] = defaultdict(list)
    for seen in free.values():
        by_author[seen.author].append(seen)

    def original(seen: SeenComment) -> SeenComment | None:
        candidates = (other for other in by_author[seen.author] if other.id in free)
        return next(
            (c for c in islice(candidates, _CANDIDATES_TO_COMPARE) if _is_edit(c, seen)), None
        )

    def has_moved(seen: SeenComment) -> bool:
        if seen.id in free and _is_another(free[seen.id], seen):
            return True
        # Its former id is still on the page, with another text.
        replacement = by_id.get(former.id) if (former := original(seen)) else None
        return bool(former and replacement and not _is_edit(former, replacement))

    by_id = {seen.id: seen for seen in left.values()}
    are_positions = any(found[position].id != name for position, name in ids.items())
    are_positions |= any(map(has_moved, left.values()))
    for position, seen in left.items():
        is_id_unreliable = are_positions or seen.id.startswith(GENERATED_ID)
        if same := original(seen) if is_id_unreliable else free.get(seen.id):
            ids[position] = free.pop(same.id).id
    return ids


def _is_another(old: SeenComment, new: SeenComment) -> bool:
    """A placeholder for a deleted comment may keep nothing but its id."""
    has_other_author = old.author and new.author and old.author != new.author
    return bool(has_other_author and (not old.date or old.date != new.date))


def _is_edit(old: SeenComment, new: SeenComment) -> bool:
    if old.date and new.date and old.date != new.date:
        return False
    if old.author and old.date and new.date and (new.date.minute or new.date.second):
        return True
    return keeps_most_words(old.text, new.text)
