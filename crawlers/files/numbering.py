"""Files of one folder, or sheets of one workbook, may each number their comments from 1.

Taken as they are, such ids would make one comment an edit of another.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from xxhash import xxh32_hexdigest

from crawlers.columns import find_fields
from crawlers.rows import Record
from crawlers.values import MISSING, as_text, exact_id


class Start(NamedTuple):
    """The first two comments. One alone could differ because it has been edited."""

    places: tuple[tuple[str, str], ...]  # Outlet and id.
    texts: tuple[str, ...]


def start_of(records: Iterable[Record], chosen: Mapping[str, str]) -> Start | None:
    """None unless the ids begin at 0 or 1, and no thread sets them apart."""
    first = [
        {field: as_text(record[column]) for field, column in find_fields(record, chosen).items()}
        for record in islice((r for _, r in records if isinstance(r, Mapping)), 2)
    ]
    places = tuple((one.get("outlet", ""), exact_id(one.get("comment_id", ""))) for one in first)
    if len(first) < 2 or places[0][1] not in ("0", "1"):
        return None
    if {first[0].get(f"thread_{field}", "") for field in ("id", "url", "title")} - MISSING:
        return None
    return Start(places, tuple(one.get("text", "") for one in first))


def kept_apart(
    records: Iterator[Record],
    start: Start,
    others: Iterable[Start | None],
    chosen: Mapping[str, str],
) -> Iterator[Record]:
    """The prefix comes from the first text, so a longer export of the same comments merges."""
    rivals = (other for other in others if other and other.places == start.places)
    if not any(all(map(str.__ne__, start.texts, other.texts)) for other in rivals):
        return records
    prefix = xxh32_hexdigest(start.texts[0].encode())
    return (_prefixed(record, prefix, chosen) for record in records)


def _prefixed(record: Record, prefix: str, chosen: Mapping[str, str]) -> Record:
    position, values = record
    if not isinstance(values, Mapping):
        return record
    columns = filter(None, map(find_fields(values, chosen).get, ("comment_id", "parent_id")))
    ids = {column: exact_id(as_text(values[column])) for column in columns}
    return position, {**values, **{c: f"{prefix}-{n}" for c, n in ids.items() if n not in MISSING}}
