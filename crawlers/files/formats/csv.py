"""CSV and its relatives, as spreadsheets save them."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from crawlers.files import opening, tables
from crawlers.files.lines import guess_encoding, numbered_lines
from crawlers.files.opening import DataFile
from crawlers.files.streams import peek
from crawlers.rows import Record, Unreadable
from crawlers.sources import Source

_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", "")
_SEPARATORS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_NO_SEPARATOR = "\0"  # With one column, a comma is part of the text.

Line = tuple[int, str]


def recognise(file: DataFile, source: Source) -> str | None:
    if file.suffix not in _SUFFIXES:
        return None
    encoding = source.encoding or guess_encoding(file)
    head, _ = peek(_lines(file, encoding), tables.ROWS_TO_FIND_HEADER)
    kind = _SEPARATORS.get(_find_header(head, source)[1], "CSV")
    return f"{kind} in {encoding}" if encoding == "Windows-1252" else kind


def read(file: DataFile, source: Source) -> Iterator[Record]:
    lines = _lines(file, source.encoding or guess_encoding(file))
    head, lines = peek(lines, tables.ROWS_TO_FIND_HEADER)
    header, separator = _find_header(head, source)
    if not header.names:
        return
    header = tables.settle(header, len(header.names), source.columns)
    names = header.names
    for number, last, cells in _records(islice(lines, header.number, None), separator, names):
        if last <= file.after_line or tables.is_blank(cells):
            continue
        if tables.fits(cells, names):
            yield number, tables.as_record(cells, names)
        else:
            yield number, Unreadable(f"the row has {len(cells)} fields, the header {len(names)}")


def _lines(file: DataFile, encoding: str) -> Iterator[Line]:
    csv.field_size_limit(opening.MAX_VALUE_CHARACTERS)
    for number, line in numbered_lines(file, encoding, "replace"):
        is_hint = number == 1 and line.lower().startswith("sep=")  # For Excel.
        yield number, "\n" if is_hint else line.replace("\0", "").rstrip(" \n") + "\n"


def _find_header(head: list[Line], source: Source) -> tuple[tables.Header, str]:
    """The header and separator that give the most known names."""
    separators = list(source.separator or _SEPARATORS)
    headers = {
        separator: tables.find_header(
            ((n, _cells(line, separator)) for n, line in head), source.columns
        )
        for separator in separators
    }
    separator = max(separators, key=lambda separator: headers[separator].merit)
    header = headers[separator]
    if header.names and not header.known_names:
        separator, cells = max(
            (_usual_row(head, one) for one in separators), key=lambda found: len(found[1])
        )
        header = header._replace(names=cells)
    return header, separator if len(header.names) > 1 else _NO_SEPARATOR


def _usual_row(head: list[Line], separator: str) -> tuple[str, list[str]]:
    """The first row of the width that most rows have, if this separator gives them one."""
    rows = list(filter(None, csv.reader((line for _, line in head), delimiter=separator)))
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    if count < 0.7 * len(rows):
        return separator, [separator.join(rows[0])]
    return separator, next(row for row in rows if len(row) == width)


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
    return tables.fits(cells, columns) and not are_rows


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
