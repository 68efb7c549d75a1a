"""CSV and its relatives, as spreadsheets save them."""

import csv
import logging
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, filterfalse, islice
from pathlib import Path

import chardet

from crawlers.columns import find_fields, require_fields
from crawlers.files.lines import MAX_LINE_CHARACTERS, numbered_lines, open_bytes
from crawlers.rows import Record, Unreadable
from crawlers.sources import Source

log = logging.getLogger("belowline")

_SEPARATORS = ",;\t|"
_LINES_TO_FIND_HEADER = 30

Line = tuple[int, str]


def read(path: Path, source: Source) -> Iterator[Record]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = (
        (number, line.replace("\0", "").rstrip(" \n") + "\n")
        for number, line in numbered_lines(path, source.encoding or _encoding(path), "replace")
    )
    head = list(islice(lines, _LINES_TO_FIND_HEADER))
    if not any(line.strip() for _, line in head):
        return
    header_number, separator, columns = _find_header(head, source.columns)
    require_fields(columns, source.columns)
    if len(columns) == 1:
        separator = "\0"  # With one column, a comma is part of the text.
    names = _made_unique(columns)
    for number, cells in _records(chain(head[header_number:], lines), separator, columns):
        if not any(cell.strip() for cell in cells):
            continue
        if _fits(cells, columns):
            yield number, dict(zip(names, chain(cells, [""] * len(names)), strict=False))
        else:
            yield number, Unreadable(f"the row has {len(cells)} fields, the header {len(columns)}")


def _encoding(path: Path) -> str:
    with open_bytes(path) as file:
        lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), b"")
        telling_line = next(filterfalse(bytes.isascii, lines), b"")
    candidates = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = chardet.detect(telling_line, include_encodings=candidates)["encoding"]
    if encoding == "Windows-1252":
        log.info(
            "%s is not UTF-8. Reading it as Windows-1252; --encoding names another.", path.name
        )
    return encoding or "utf-8"


def _find_header(head: list[Line], chosen: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known names. Titles above it are passed over."""

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, int, int]:
        number, _, cells = candidate
        known = len(find_fields(cells, chosen))
        # One known word is a title ("Comments") or a comment sooner than a later line is a header.
        return known, known > 0 and len(cells) > 1, len(cells) if number == first else 0

    candidates = [
        (number, separator, [cell.strip() for cell in _cells(line, separator)])
        for number, line in head
        if line.strip() and not line.lower().startswith("sep=")
        for separator in _SEPARATORS
    ] or [(len(head), ",", [""])]
    first = candidates[0][0]
    return max(candidates, key=merit)


def _records(
    lines: Iterator[Line], separator: str, columns: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """A quote that is never closed costs its own line, not the lines that it would swallow."""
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
                if len(taken) > 1 and not _fits(cells, columns):
                    break
                yield taken[0][0], cells
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        (number, line), *swallowed = taken
        given_back.extendleft(reversed(swallowed))
        yield number, _cells(line, separator)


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
