"""Finds the header of a CSV file or a sheet, and makes records of the rows below it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from crawlers.records.columns import find_fields, numbered, require_fields
from crawlers.records.rows import Skipped
from db.errors import BelowlineError

ROWS_TO_FIND_HEADER = 30

_ADDED_BY_HAND = ("label", "labels", "split")
_TOTAL = frozenset(
    spell(word) + end
    for word in ("Total", "Totals", "Grand Total", "Sum", "Summe", "Gesamt", "Ergebnis")
    for spell in (str, str.upper)
    for end in ("", ":")
)
_SUM = re.compile(r"[-\d.,\s%]*|=.*")

Cells = tuple[int, list[str]]  # The number is the row's, from 1.


class Header(NamedTuple):
    score: tuple[int, int, int]
    number: int  # This is 0 where the file has no header row.
    names: list[str]

    @property
    def known_names(self) -> int:
        return self.score[0]


def find_header(head: list[Cells], chosen: Mapping[str, str]) -> Header:
    """Returns the row that has the most known column names.

    Only a row that is fuller than all above it can be the header, so titles are passed over and a
    row that happens to say "comment" is not taken for it.
    """
    by_name = {field: column for field, column in chosen.items() if not column.isdecimal()}
    candidates, fullest = [], 0
    for place, (number, cells) in enumerate(head):
        names = [cell.strip() for cell in cells]
        if (filled := sum(map(bool, names))) > fullest:
            fullest = filled
            known = len(find_fields(names, by_name))
            # A title may say "Comments", and a comment with commas may say "name".
            is_table = filled > 1 and _is_usual_width(len(cells), head[place + 1 :])
            score = (known, filled, 0) if known != 1 else (known, is_table, -number)
            candidates.append(Header(score, number, numbered(names)))
    return max(candidates, key=lambda header: header.score, default=Header((0, 0, 0), 0, []))


def _is_usual_width(width: int, below: list[Cells]) -> bool:
    widths = [len(cells) for _, cells in below if cells]
    return widths.count(width) * 2 >= len(widths) > 0


def _picks_by_position(chosen: Mapping[str, str]) -> bool:
    return any(map(str.isdecimal, chosen.values()))


def resolve_header(header: Header, chosen: Mapping[str, str]) -> Header:
    """Names the columns that were picked by position, and refuses an unclear text column.

    Without a header row, the other columns get no name and are dropped: any could name people.
    """
    if _picks_by_position(chosen) and not header.known_names:
        header = header._replace(number=0, names=[""] * len(header.names))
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


class TableLayout:
    """Makes records of the rows below a header."""

    def __init__(self, names: list[str], chosen: Mapping[str, str]) -> None:
        self.names = names
        fields = find_fields(names, chosen)
        needed = {column for field, column in fields.items() if field not in _ADDED_BY_HAND}
        self._least = max((names.index(column) + 1 for column in needed), default=len(names))
        self._first = next((index for index, name in enumerate(names) if name), 0)

    def fits(self, cells: list[str]) -> bool:
        """Whether a row has a cell for each field. Shifted cells could put a name into the text.

        Labels may be missing, since Excel leaves out the separators after a row's last value.
        """
        return len(cells) >= self._least and not any(cells[len(self.names) :])

    def record(self, cells: list[str]) -> dict[str, str] | Skipped:
        if len(cells) < len(self.names):
            cells = cells + [""] * (len(self.names) - len(cells))
        if cells == self.names and len(cells) > 1:
            return Skipped("repeated header")
        if cells[self._first] in _TOTAL and _are_sums(cells[self._first + 1 :]):
            return Skipped("totals")
        return dict(zip(self.names, cells, strict=False))


def _are_sums(cells: list[str]) -> bool:
    return any(cells) and all(map(_SUM.fullmatch, cells))
