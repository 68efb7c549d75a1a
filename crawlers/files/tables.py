"""What CSV files and spreadsheets share: a header somewhere near the top, and rows of cells."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

from crawlers.columns import find_fields, numbered, require_fields
from db.errors import BelowlineError

ROWS_TO_FIND_HEADER = 30

Cells = tuple[int, list[str]]  # With the row's number.


class Header(NamedTuple):
    merit: tuple[int, int, int]
    number: int  # 0 where the file has no header row.
    names: list[str]

    @property
    def known_names(self) -> int:
        return self.merit[0]


def find_header(head: Iterable[Cells], chosen: Mapping[str, str]) -> Header:
    """The row that gives the most known names.

    Only a row that is fuller than all above it can be the header, so titles are passed over and
    a row that happens to say "comment" is not taken for it.
    """
    by_name = {field: column for field, column in chosen.items() if not column.isdecimal()}
    candidates, fullest = [], 0
    for number, cells in head:
        names = [cell.strip() for cell in cells]
        if (filled := sum(map(bool, names))) > fullest:
            fullest = filled
            known = len(find_fields(names, by_name))
            # With one known name, the first row is right: the others are comments with commas.
            merit = (known, filled if known != 1 else -number, filled)
            candidates.append(Header(merit, number, numbered(names)))
    return max(candidates, key=lambda header: header.merit, default=Header((0, 0, 0), 0, []))


def picks_by_position(chosen: Mapping[str, str]) -> bool:
    return any(map(str.isdecimal, chosen.values()))


def settle(header: Header, width: int, chosen: Mapping[str, str]) -> Header:
    """With the columns that were picked by position named so, and a refusal if text is unclear.

    Without a header row, the other columns get no name and are dropped: any could name people.
    """
    if picks_by_position(chosen) and not header.known_names:
        header = header._replace(number=0, names=[""] * width)
    positions = set(chosen.values()).difference(header.names)
    names = [str(n) if str(n) in positions else name for n, name in enumerate(header.names, 1)]
    if beyond := [n for n in positions if n.isdecimal() and n not in names]:
        raise BelowlineError(f"There is no column {beyond[0]}: they count from 1 to {len(names)}.")
    require_fields(names, chosen, "" if header.known_names else _advice_without_header(names))
    return header._replace(names=names)


def _advice_without_header(cells: list[str]) -> str:
    longest = max(range(len(cells)), key=lambda index: len(cells[index]), default=0)
    return (
        f"\nIf the file has no header row, give the column's position: --column text={longest + 1}"
    )


def fits(cells: list[str], names: list[str]) -> bool:
    """Cells that have slipped could put a name into the text, so only empty ones may differ."""
    return len(cells) == len(names) or not any(chain(cells[len(names) :], names[len(cells) :]))


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def as_record(cells: list[str], names: list[str]) -> dict[str, str]:
    if len(cells) < len(names):
        cells = cells + [""] * (len(names) - len(cells))
    return dict(zip(names, cells, strict=False))
