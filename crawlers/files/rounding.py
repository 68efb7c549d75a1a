"""A spreadsheet keeps 15 digits of a long id, and may write the others as zeros."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crawlers.records.rows import Record
from crawlers.records.values import EXACT_DIGITS, as_rounded

# By chance, one column in a million has this many zeros in just those places.
_TELLING_ZEROS = 6


def is_rounded(ids: Sequence[Any], zeros: int = _TELLING_ZEROS) -> bool:
    ends = "".join(text[EXACT_DIGITS:] for text in set(map(str, ids)) if text.isdecimal())
    return len(ends) >= zeros and not ends.strip("0")


def with_rounding_shown(records: Iterator[Record], column: str) -> Iterator[Record]:
    for position, record in records:
        if isinstance(record, Mapping) and is_rounded([text := str(record.get(column))], 1):
            record = {**record, column: as_rounded(text)}
        yield position, record
