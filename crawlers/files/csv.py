"""CSV and its relatives, as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from crawlers.columns import find_fields, require_fields
from crawlers.files.lines import MAX_LINE_CHARACTERS, guess_encoding, numbered_lines
from crawlers.rows import Record, Unreadable
from crawlers.sources import Source

_SEPARATORS = ",;\t|"
_LINES_TO_FIND_HEADER = 30

Line = tuple[int, str]


def read(path: Path, source: Source, after_line: int) -> Iterator[Record]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = (
        (number, line.replace("\0", "").rstrip(" \n") + "\n")
        for number, line in numbered_lines(path, source.encoding or guess_encoding(path), "replace")
    )
    head = list(islice(lines, _LINES_TO_FIND_HEADER))
    if not any(line.strip() for _, line in head):
        return
    header_number, separator, columns = _find_header(head, source)
    require_fields(columns, source.columns)
    if len(columns) == 1:
        separator = "\0"  # With one column, a comma is part of the text.
    names = _made_unique(columns)
    for number, last, cells in _records(chain(head[header_number:], lines), separator, columns):
        if last <= after_line or not any(cell.strip() for cell in cells):
            continue
        if _fits(cells, columns):
            yield number, dict(zip(names, chain(cells, [""] * len(names)), strict=False))
        else:
            yield number, Unreadable(f"the row has {len(cells)} fields, the header {len(columns)}")


def _find_header(head: list[Line], source: Source) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known names.

    Only a line that is fuller than all above it can be the header, so titles are passed over and
    a row that happens to say "comment" is not taken for it.
    """
    candidates = []
    for separator in source.separator or _SEPARATORS:
        fullest = 0
        for number, line in head:
            cells = [cell.strip() for cell in _cells(line, separator)]
            filled = sum(map(bool, cells))
            if filled > fullest and not line.lower().startswith("sep="):
                fullest = filled
                known = len(find_fields(cells, source.columns))
                # With one known name, the first line is right: the others are comments with commas.
                merit = (known, filled if known != 1 else -number, filled)
                candidates.append((merit, number, separator, cells))
    return max(candidates, key=itemgetter(0))[1:] if candidates else (len(head), ",", [""])


def _records(
    lines: Iterator[Line], separator: str, columns: list[str]
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, last line and cells.

    A quote that is never closed costs its own line, not the lines that it would swallow.
    """
    given_back: deque[Line] = deque()
    taken: list[Line] = []

    def next_line() -> str | None:
        line = given_back.popleft() if given_back else next(lines, None)
        if line is None:
            return None
        taken.append(line)
        return line[1]

    while True:
        taken.clear()
        reader = csv.reader(
            iter(next_line, None), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                if len(taken) > 1 and not _is_one_record(taken, cells, columns):
                    break
                yield taken[0][0], taken[-1][0], cells
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        (number, line), *swallowed = taken
        given_back.extendleft(reversed(swallowed))
        # Tab-separated files are often written with no quoting at all.
        yield (
            number,
            number,
            line[:-1].split("\t") if separator == "\t" else _cells(line, separator),
        )


def _is_one_record(lines: list[Line], cells: list[str], columns: list[str]) -> bool:
    are_rows = len(columns) > 1 and all(line.count("\t") == len(columns) - 1 for _, line in lines)
    return _fits(cells, columns) and not are_rows


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])


def _fits(cells: list[str], columns: list[str]) -> bool:
    """Cells that have slipped could put a name into the text, so only empty ones may differ."""
    return len(cells) == len(columns) or not any(
        chain(cells[len(columns) :], columns[len(cells) :])
    )


def _made_unique(columns: list[str]) -> list[str]:
    return [
        f"{name} {seen + 1}" if name and (seen := columns[:index].count(name)) else name
        for index, name in enumerate(columns)
    ]
