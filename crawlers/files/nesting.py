"""Flattens nested objects: threads that hold comments, replies, and values like `user.name`."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from itertools import chain
from typing import Any

from crawlers.files.streams import ROWS_TO_FIND_COLUMNS, peek
from crawlers.records.columns import FIELDS, find_fields, has_text, plain_name, require_fields
from crawlers.records.rows import Record

Chosen = Mapping[str, str]

THREAD_FIELDS = ("outlet", "thread_id", "thread_title", "thread_author", "thread_url")
_COMMENT_LISTS = ("comments", "reviews", "kommentare", "bewertungen")
_REPLY_LISTS = frozenset(["replies", "Replies", "children", "antworten", "comments"])
_DEEPEST_NAME = 4


def comments_in(
    records: Iterator[Record], chosen: Chosen, first: Iterator[Record] | None = None
) -> Iterator[Record]:
    """Yields flat comments. If `records` begin mid-file, `first` must begin at the top."""
    if first:
        head, _ = peek(first, ROWS_TO_FIND_COLUMNS)
    else:
        head, records = peek(records, ROWS_TO_FIND_COLUMNS)
    key, flattened = _find_nesting(
        [record for _, record in head if isinstance(record, dict)], chosen
    )
    for position, record in records:
        if isinstance(record, dict) and (key or flattened or not _REPLY_LISTS.isdisjoint(record)):
            for comment in _comments_of(record, key, chosen):
                yield from ((position, one) for one in _with_replies(comment, flattened, chosen))
        else:
            yield position, record


def holds_comments(key: str) -> bool:
    return plain_name(key) in _COMMENT_LISTS


def has_comments(value: dict[str, Any], chosen: Chosen) -> bool:
    """Whether an object has a field for a comment's text."""
    return has_text(find_fields(_flat(value, value), chosen))


def as_thread(holder: dict[str, Any]) -> dict[str, Any]:
    """Returns the thread's fields from an object that holds comments."""
    values = {
        key: value for key, value in _flat(holder, holder).items() if not isinstance(value, list)
    }
    found = {field: values[column] for field, column in find_fields(values, {}).items()}
    own = ("outlet", "comment_id", "title", "author", "url")
    thread = {f: found.get(f, found.get(name)) for f, name in zip(THREAD_FIELDS, own, strict=True)}
    return {field: value for field, value in thread.items() if value is not None}


def inheriting(comment: Any, inherited: Mapping[str, Any], chosen: Chosen) -> Any:
    """Adds to a comment those inherited fields for which it has no value."""
    if not inherited or not isinstance(comment, dict):
        return comment
    own = find_fields(comment, chosen)
    return comment | {
        own.get(field, chosen.get(field, field)): value
        for field, value in inherited.items()
        if field not in own or comment[own[field]] is None
    }


def _find_nesting(
    sample: list[dict[str, Any]], chosen: Chosen
) -> tuple[str | None, frozenset[str]]:
    """Returns the key under which threads hold their comments, if any, and the keys to flatten."""
    key = next(filter(None, (_comments_key(one, chosen) for one in sample)), None)
    sample = [comment for one in sample for comment in _comments_of(one, key, chosen)]
    nested = Counter(k for one in sample for k, value in one.items() if isinstance(value, dict))
    used = {
        column.partition(".")[0]
        for one in sample
        for columns in (one, _flat(one, nested))
        for column in find_fields(columns, chosen).values()
    }
    picked = {plain_name(column.partition(".")[0]) for column in chosen.values() if "." in column}
    flattened = frozenset(
        key
        for key, count in nested.items()
        if key in used and plain_name(key) != "labels"
        # Among authors that are text, one that is an object is a fault, and is rejected.
        if key not in FIELDS or count * 2 > len(sample) or plain_name(key) in picked
    )
    if sample:
        columns = chain.from_iterable(_flat(one, flattened) for one in sample)
        require_fields(list(dict.fromkeys(columns)), chosen)
    return key, flattened


def _comments_key(holder: dict[str, Any], chosen: Chosen) -> str | None:
    lists = [key for key, value in holder.items() if isinstance(value, list) and _objects(value)]
    if not lists:
        return None
    own = find_fields(_flat({k: v for k, v in holder.items() if k not in lists}, holder), chosen)
    if "parent_id" in own or "comment" in plain_name(own.get("comment_id", "")):
        return None
    candidates = list(filter(holds_comments, lists)) or ([] if has_text(own) else lists)
    for key in candidates:
        if holds_comments(key) or has_comments(_objects(holder[key])[0], chosen):
            return key
    return None


def _comments_of(holder: dict[str, Any], key: str | None, chosen: Chosen) -> list[dict[str, Any]]:
    if key is None:
        return [holder]
    thread = as_thread(holder) if holds_comments(key) else {}
    return [inheriting(comment, thread, chosen) for comment in _objects(holder.get(key))]


def _with_replies(
    comment: dict[str, Any], flattened: frozenset[str], chosen: Chosen
) -> Iterator[dict[str, Any]]:
    """Yields each comment before its replies, however deep they go."""
    waiting: list[tuple[dict[str, Any], dict[str, Any]]] = [(comment, {})]
    while waiting:
        comment, inherited = waiting.pop()
        lists = {key: _objects(comment[key]) for key in comment if key in _REPLY_LISTS}
        own = {k: v for k, v in comment.items() if not (k in lists and (lists[k] or v == []))}
        flat = inheriting(_flat(own, flattened), inherited, chosen)
        yield flat
        if replies := list(chain.from_iterable(lists.values())):
            found = {field: flat[column] for field, column in find_fields(flat, chosen).items()}
            inherited = {field: found[field] for field in THREAD_FIELDS if field in found}
            inherited["parent_id"] = found.get("comment_id")
            waiting += ((reply, inherited) for reply in reversed(replies))


def _objects(value: Any) -> list[dict[str, Any]]:
    """Returns the objects in a list. YouTube and Facebook wrap the list in one more object."""
    if isinstance(value, dict):
        value = value.get("comments", value.get("data"))
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _flat(values: dict[str, Any], keys: Container[str], depth: int = 1) -> dict[str, Any]:
    """Replaces the objects under these keys with their values, named like `user.name`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict) and key in keys and depth < _DEEPEST_NAME:
            flat |= {f"{key}.{k}": v for k, v in _flat(value, value, depth + 1).items()}
        else:
            flat[key] = value
    return flat
