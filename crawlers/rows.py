"""What a reader found, brought into one shape. No author's name gets past this point."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from crawlers.columns import find_fields, is_personal
from crawlers.dates import DateReader
from crawlers.sources import Source

MAX_NESTING = 20

# Postgres takes neither NUL nor half a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_IP_ADDRESS = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|(?:[\da-f]{0,4}:){3,7}[\da-f]{0,4}", re.I
)
_RATING = re.compile(r"(?:^-)?\d+(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?")
# How spreadsheets, R and databases write a missing value.
_MISSING = frozenset(["", "nan", "NaN", "NaT", "null", "NULL", "None", "NA", "n/a", "N/A", "#N/A"])
_SPLITS = {"training": "train", "testing": "test"} | dict.fromkeys(
    ["val", "valid", "dev"], "validation"
)


class Unreadable(NamedTuple):
    """Stands for a row that could not be parsed. Its content may hold names, so it is not kept."""

    reason: str


class Skipped(NamedTuple):
    """Stands for a row that is left out on purpose, such as a pingback. It is only counted."""

    reason: str


OUT_OF_RANGE = Skipped("outside since and until")

Record = tuple[int, Mapping[str, Any] | Unreadable | Skipped]  # With its position in the source.


class Row(NamedTuple):
    """The fields have the names of their columns in `raw_comments`."""

    problem: str | None = None
    outlet: str | None = None
    thread_external_id: str | None = None
    thread_title: str | None = None
    thread_author: str | None = None
    thread_url: str | None = None
    external_id: str | None = None
    parent_external_id: str | None = None
    author: str | None = None
    title: str | None = None
    text: str | None = None
    url: str | None = None
    split: str | None = None
    rating: float | None = None
    labels: str | None = None
    extra: str | None = None
    # Only for a date that is unreadable or relative.
    date_text: str | None = None
    date_precision: str | None = None
    created_at: datetime | None = None
    is_date_relative: bool = False
    # Last, and not stored. It identifies a row without an id, so no setting may change it.
    date_as_written: datetime | None = None


class RowMaker:
    def __init__(
        self,
        name: str,
        source: Source,
        dates: DateReader,
        pseudonymise: Callable[[str], str | None],
    ) -> None:
        self._outlet = source.default_outlet(name)
        self._source = source
        self._dates = dates
        self._pseudonymise = pseudonymise
        self._layout = lru_cache(1000)(self._find_layout)

    def make(self, record: Mapping[str, Any] | Unreadable | Skipped) -> Row | Skipped:
        if isinstance(record, Skipped):
            return record
        if isinstance(record, Unreadable):
            return Row(problem=record.reason)
        columns, other_columns = self._layout(tuple(record))
        problems: list[str] = []
        found: dict[str, str] = {}
        for field, column in columns.items():
            value = record[column]
            if isinstance(value, dict | list):
                if field != "labels":
                    problems.append(f"{field} is an object or a list, not text")
            elif value is not None and field != "labels":
                value = _storable(value) if isinstance(value, str) else _as_text(value)
                if field == "text" or (value := value.strip()) not in _MISSING:
                    found[field] = value

        extra = _extra({column: record[column] for column in other_columns}, problems)
        labels = {"label": found["label"]} if "label" in found else {}
        if "labels" in columns:
            labels |= _labels(record[columns["labels"]], problems)

        get = found.get
        date = self._dates.read(found["created_at"]) if "created_at" in found else None
        if date and not self._source.covers(date.moment):
            return OUT_OF_RANGE
        split = get("split", "").lower()
        names_outlet = "outlet" in found and not self._source.background
        return Row(
            "; ".join(problems) or None,
            _name(found["outlet"]) if names_outlet else self._outlet,
            _id(get("thread_id")) or get("thread_url") or get("thread_title"),
            get("thread_title"),
            self._pseudonymise(_id(get("thread_author")) or ""),
            get("thread_url"),
            _id(get("comment_id")),
            _parent(_id(get("parent_id")), get("comment_id", "")),
            self._pseudonymise(_id(get("author")) or ""),
            get("title"),
            get("text"),
            get("url"),
            _SPLITS.get(split, split) or None,
            _rating(found["rating"]) if "rating" in found else None,
            _json(labels),
            _json(extra),
            get("created_at") if date is None or date.is_relative else None,
            date and date.precision,
            date and date.moment,
            date is not None and date.is_relative,
            date and date.as_written,
        )

    def _find_layout(self, columns: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
        fields = find_fields(columns, self._source.columns)
        return fields, [column for column in columns if column not in fields.values()]


def _storable(text: str) -> str:
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)


def _as_text(value: object) -> str:
    return _storable(value).strip() if isinstance(value, str) else str(value).lower()


def _id(text: str | None) -> str | None:
    """pandas writes 12 as 12.0 in a column that has gaps."""
    return text[:-2] if text and text.endswith(".0") and _WHOLE_NUMBER.fullmatch(text) else text


def _parent(parent_id: str | None, comment_id: str) -> str | None:
    """Reddit calls the comment abc "t1_abc" when it is a parent."""
    return (
        parent_id if comment_id.startswith("t1_") else parent_id and parent_id.removeprefix("t1_")
    )


@lru_cache(1000)
def _name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _rating(text: str) -> float | None:
    """The first number, as in "4,5" or "4 of 5 stars", but not the 0 of "#DIV/0!"."""
    match = _RATING.search(unicodedata.normalize("NFKC", text[:100]).replace("−", "-"))
    return float(match[0].replace(",", ".")) if match and text[0] != "#" else None


def _labels(value: object, problems: list[str]) -> dict[str, str]:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = "unreadable"
    if not isinstance(value, dict | list) and (value is None or _as_text(value) in _MISSING):
        return {}
    if not isinstance(value, dict | list):
        return {"labels": _as_text(value)}
    if isinstance(value, list) or any(isinstance(one, dict | list) for one in value.values()):
        problems.append("labels is not an object with one value a key")
        return {}
    texts = {_as_text(key): _as_text(one) for key, one in value.items() if one is not None}
    return {key: _id(label) or label for key, label in texts.items() if label not in _MISSING}


def _extra(others: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    try:
        extra: dict[str, Any] = others and _without_people(others)
    except RecursionError:
        problems.append(f"it is nested more than {MAX_NESTING} levels deep")
        return {}
    # `preview` prints them under this name.
    return extra.pop("extra") | extra if isinstance(extra.get("extra"), dict) else extra


def _without_people(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return {
            _storable(key): _without_people(inner, depth + 1)
            for key, inner in value.items()
            if key and inner is not None and inner != "" and not is_personal(key)
        }
    if isinstance(value, list):
        return [_without_people(inner, depth + 1) for inner in value]
    if isinstance(value, str):
        return "[ip]" if _IP_ADDRESS.fullmatch(value) else _storable(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json(value: Mapping[str, Any] | None) -> str | None:
    return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else None
