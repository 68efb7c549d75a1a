"""Reads JSON: an array of comments, or an object that wraps one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import Any

from crawlers.files import nesting
from crawlers.files.documents import JsonValue, KeyPath, json_values
from crawlers.files.opening import READ_ERRORS, DataFile
from crawlers.files.streams import ROWS_TO_FIND_COLUMNS
from crawlers.records.rows import Record, Unreadable
from crawlers.records.sources import Source
from db.errors import BelowlineError

SUFFIXES = (".json",)
_STARTS_JSON = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_MOST_KEYS = 1000


def recognise(file: DataFile, source: Source) -> str | None:
    return "JSON" if file.suffix in SUFFIXES or _STARTS_JSON.match(file.head_text) else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    records = (
        (position, value if isinstance(value, dict) else Unreadable("the item is no JSON object"))
        for position, value in enumerate(_objects(file, source), 1)
    )
    return nesting.comments_in(records, source.columns)


def _objects(file: DataFile, source: Source) -> Iterator[Any]:
    """Reads an object twice, since the thread's fields may come after its comments."""
    by_document = attrgetter("document")
    if file.head_text.startswith("["):
        yield from (found.value for found in json_values(file, source))
        return
    ahead = groupby(json_values(file, source), by_document)
    for _, document in groupby(json_values(file, source), by_document):
        wrapper, paths = _find_comment_paths(next(ahead)[1], source.columns)
        if not paths:
            yield _assemble(document)
            continue
        thread = nesting.as_thread(wrapper) if all(map(_is_named, paths)) else {}
        for found in document:
            if found.is_item and found.path in paths:
                yield nesting.inheriting(found.value, thread, source.columns)


def _find_comment_paths(
    document: Iterable[JsonValue], chosen: Mapping[str, str]
) -> tuple[dict[str, Any], set[KeyPath]]:
    """Returns the object's own values, and the paths of its comments unless it is one itself."""
    wrapper: dict[str, Any] = {}
    objects: Counter[KeyPath] = Counter()
    comments: Counter[KeyPath] = Counter()
    with suppress(*READ_ERRORS, BelowlineError):  # The second pass reports the error.
        for _, path, value, is_item in document:
            if not is_item and len(wrapper) < _MOST_KEYS:
                wrapper[".".join(path)] = value
            elif is_item and isinstance(value, dict) and objects[path] < ROWS_TO_FIND_COLUMNS:
                objects[path] += 1
                comments[path] += nesting.has_comments(value, chosen)
    if named := set(filter(_is_named, objects)):
        return wrapper, named
    if "error.message" in wrapper or wrapper.keys() >= {"code", "message"}:
        raise BelowlineError("It holds an API's error message, not comments.")
    if nesting.has_comments(wrapper, chosen):
        return wrapper, set()
    # With no text anywhere, the largest array's columns are the ones to list for the user.
    paths = {path for path in objects if comments[path] * 2 > objects[path]}
    return wrapper, paths or {path for path, _ in objects.most_common(1)}


def _is_named(path: KeyPath) -> bool:
    return bool(path) and nesting.holds_comments(path[-1])


def _assemble(document: Iterable[JsonValue]) -> Any:
    whole: dict[str, Any] = {}
    for count, (_, path, value, is_item) in enumerate(document):
        if count > _MOST_KEYS * _MOST_KEYS:
            raise BelowlineError("The JSON is one large object with no array of comments.")
        if not path:
            return value
        try:
            inner = reduce(lambda outer, key: outer.setdefault(key, {}), path[:-1], whole)
            if is_item:
                inner.setdefault(path[-1], []).append(value)
            else:
                inner[path[-1]] = value
        except (AttributeError, TypeError):
            raise BelowlineError(f"The JSON has the key {path[0]!r} twice.") from None
    return whole
