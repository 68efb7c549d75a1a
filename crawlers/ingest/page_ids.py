"""Keeps a comment's id from night to night, on pages whose ids are missing or mere positions."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple, Self

from xxhash import xxh3_64_hexdigest

from crawlers.ingest.identity.likeness import keeps_most_words
from crawlers.records.rows import Row

_MADE_UP = "~"
_CHARACTERS_THAT_NOBODY_REPEATS = 100
_CANDIDATES_TO_COMPARE = 20


class Sighting(NamedTuple):
    id: str
    author: str | None
    date: Any  # None if it is relative, and so reads differently each night.
    text: str | None

    @classmethod
    def of(cls, row: Row) -> Self:
        date = None if row.is_date_relative else row.created_at
        return cls(row.external_id or "", row.author, date, row.text)


# From the surest sign that two are the same comment to the least sure. A false one is no sign.
_TESTS: list[Callable[[Sighting], object]] = [
    lambda one: one,
    lambda one: one[1:],
    lambda one: not one.id.startswith(_MADE_UP) and (one.id, one.text),
    lambda one: len(one.text or "") > _CHARACTERS_THAT_NOBODY_REPEATS and one.text,
]


def with_ids(comments: list[dict[str, Any]], parents: Sequence[int | None]) -> list[dict[str, Any]]:
    """One without an id gets one from its text. `parents` are positions among the comments."""
    repeats: Counter[str] = Counter()
    for comment in comments:
        if comment.get("comment_id") in (None, ""):
            digest = xxh3_64_hexdigest(ascii(comment["text"]).encode())
            repeats[digest] += 1
            comment["comment_id"] = f"{_MADE_UP}{digest}-{repeats[digest]}"
    for comment, parent in zip(comments, parents, strict=True):
        if comment.get("parent_id") is None:
            comment["parent_id"] = None if parent is None else comments[parent]["comment_id"]
    return comments


def recognise(rows: list[Row], stored: Mapping[str, Sighting], taken: Container[str]) -> list[Row]:
    """The rows of one thread, each under its stored id or one that no other comment has had."""
    found = list(map(Sighting.of, rows))
    ids = _match(found, {name: one for name, one in stored.items() if name not in taken})
    given: dict[str | None, str] = {}
    used: set[str] = set()
    renamed = []
    for position, (row, one) in enumerate(zip(rows, found, strict=True)):
        names = chain([one.id], (f"{one.id}{_MADE_UP}{number}" for number in count(2)))
        free = (n for n in names if n not in stored and n not in taken and n not in used)
        used.add(name := ids.get(position) or next(free))
        parent = given.get(row.parent_external_id, row.parent_external_id)
        given[one.id] = name
        renamed.append(row._replace(external_id=name, parent_external_id=parent))
    return renamed


def _match(found: list[Sighting], free: dict[str, Sighting]) -> dict[int, str]:
    """From positions in `found` to stored ids."""
    ids: dict[int, str] = {}
    for test in _TESTS:
        waiting: dict[object, deque[str]] = defaultdict(deque)
        for name, one in free.items():
            waiting[test(one)].append(name)
        for position, one in enumerate(found):
            if position not in ids and (key := test(one)) and waiting.get(key):
                ids[position] = free.pop(waiting[key].popleft()).id

    left = {position: one for position, one in enumerate(found) if position not in ids}
    by_author: dict[str | None, list[Sighting]] = defaultdict(list)
    for one in free.values():
        by_author[one.author].append(one)

    def original(one: Sighting) -> Sighting | None:
        candidates = (other for other in by_author[one.author] if other.id in free)
        return next(
            (c for c in islice(candidates, _CANDIDATES_TO_COMPARE) if _is_edit(c, one)), None
        )

    def has_moved(one: Sighting) -> bool:
        if one.id in free and _is_another(free[one.id], one):
            return True
        # Its former id is still on the page, with another text.
        rival = by_id.get(former.id) if (former := original(one)) else None
        return bool(former and rival and not _is_edit(former, rival))

    by_id = {one.id: one for one in left.values()}
    are_positions = any(found[position].id != name for position, name in ids.items())
    are_positions |= any(map(has_moved, left.values()))
    for position, one in left.items():
        is_loose = are_positions or one.id.startswith(_MADE_UP)
        if same := original(one) if is_loose else free.get(one.id):
            ids[position] = free.pop(same.id).id
    return ids


def _is_another(old: Sighting, new: Sighting) -> bool:
    """A placeholder for a deleted comment may keep nothing but its id."""
    has_other_author = old.author and new.author and old.author != new.author
    return bool(has_other_author and (not old.date or old.date != new.date))


def _is_edit(old: Sighting, new: Sighting) -> bool:
    if old.date and new.date and old.date != new.date:
        return False
    if old.author and old.date and new.date and (new.date.minute or new.date.second):
        return True
    return keeps_most_words(old.text, new.text)
