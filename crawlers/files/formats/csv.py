"""Reads CSV and TSV as spreadsheets save them."""

import csv
import logging
from array import array
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from crawlers.files import opening, tables
from crawlers.files.lines import Line, encodings_of, numbered_lines
from crawlers.files.opening import DataFile, Encodings
from crawlers.files.streams import peek
from crawlers.records.rows import Record, Unreadable
from crawlers.records.sources import Source

log = logging.getLogger("belowline")

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
GUESSES_ENCODING = True
_SEPARATORS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_NO_SEPARATOR = "\0"  # With one column, a comma is part of the text.


def recognise(file: DataFile, source: Source) -> str | None:
    if file.suffix not in (*SUFFIXES, ".dat", ""):
        return None
    encodings = encodings_of(file, source)
    head, _ = peek(_lines(file, encodings), tables.ROWS_TO_FIND_HEADER)
    kind = _SEPARATORS.get(_find_header(head, source)[1], "CSV")
    encoding = encodings[-1][1]
    return kind if encoding.lower().startswith("utf") else f"{kind} in {encoding}"


def can_resume(file: DataFile) -> bool:
    return True


def read(file: DataFile, source: Source) -> Iterator[Record]:
    encodings = encodings_of(file, source)
    head, lines = peek(_lines(file, encodings), tables.ROWS_TO_FIND_HEADER)
    header, separator = _find_header(head, source)
    if not header.names:
        return
    header = tables.resolve_header(header, source.columns)
    table, garbled = tables.TableLayout(header.names, source.columns), array("q")
    rows = _records(islice(lines, header.number, None), separator, table)
    for number, last, cells, is_open in rows:
        if last <= file.after_line or not (content := "".join(cells).strip()):
            continue
        if "\ufffd" in content:
            garbled.append(number)
        if table.fits(cells) and not (is_open and len(cells) < len(table.names)):
            yield number, table.record(cells)
        else:
            widths = f"{len(cells)} fields, the header {len(table.names)}"
            yield number, Unreadable(f"the row has {widths}")
    if garbled:
        log.warning(
            "%s: unreadable characters (\ufffd) in line %s and %s more. "
            "If the file is not in %s, set `encoding`.",
            *(file.name, garbled[0], len(garbled) - 1, encodings[-1][1]),
        )


def _lines(file: DataFile, encodings: Encodings) -> Iterator[Line]:
    csv.field_size_limit(opening.MAX_VALUE_CHARACTERS)
    for number, line in numbered_lines(file, encodings, "replace"):
        is_hint = number == 1 and line.lower().startswith("sep=")  # Only Excel needs this line.
        yield number, "\n" if is_hint else line.replace("\0", "").rstrip(" \n") + "\n"


def _find_header(head: list[Line], source: Source) -> tuple[tables.Header, str]:
    """Returns the header and the separator that give the most known column names."""
    separators = list(source.separator or _SEPARATORS)
    headers = {
        separator: tables.find_header(
            [(n, _cells(line, separator)) for n, line in head], source.columns
        )
        for separator in separators
    }
    separator = max(separators, key=lambda separator: headers[separator].score)
    header = headers[separator]
    if header.names and not header.known_names:
        separator, cells = max(
            (_usual_row(head, one) for one in separators), key=lambda found: len(found[1])
        )
        header = header._replace(names=cells)
    return header, separator if len(header.names) > 1 else _NO_SEPARATOR


def _usual_row(head: list[Line], separator: str) -> tuple[str, list[str]]:
    """Returns the first row of the width that most rows have, if this separator gives one."""
    rows = list(filter(None, csv.reader((line for _, line in head), delimiter=separator)))
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    if count < 0.7 * len(rows):
        return separator, [separator.join(rows[0])]
    return separator, next(row for row in rows if len(row) == width)


def _records(
    lines: Iterator[Line], separator: str, table: tables.TableLayout
) -> Iterator[tuple[int, int, list[str], bool]]:
    """Yields each record's first line, last line and cells, and whether its quoting is broken.

    A quote that is never closed costs its own line, and the lines after it are read again.
    """
    to_reread: deque[Line] = deque()
    taken: list[Line] = []

    def next_line() -> str | None:
        line = to_reread.popleft() if to_reread else next(lines, None)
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
                if len(taken) > 1 and not _is_one_record(taken, cells, table):
                    break
                yield taken[0][0], taken[-1][0], cells, False
                taken.clear()
            else:
                return
        except csv.Error:
            pass
        (number, line), *following = taken
        to_reread.extendleft(reversed(following))
        # Tab-separated files are often written with no quoting at all.
        cells = line[:-1].split("\t") if separator == "\t" else _cells(line, separator)
        yield number, number, cells, separator != "\t"


def _is_one_record(lines: list[Line], cells: list[str], table: tables.TableLayout) -> bool:
    tabs = len(table.names) - 1
    are_rows = tabs > 0 and all(line.count("\t") == tabs for _, line in lines)
    return table.fits(cells) and not are_rows


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
