"""Reads Excel workbooks: the sheet with the most known columns, and all that resemble it."""

import logging
from collections.abc import Iterator, Mapping
from itertools import dropwhile

from crawlers.files import tables
from crawlers.files.opening import DataFile, open_archive
from crawlers.files.streams import peek
from crawlers.records.columns import find_fields, has_text, plain_name
from crawlers.records.rows import Record
from crawlers.records.sources import Source
from db.errors import BelowlineError

log = logging.getLogger("belowline")

SUFFIXES = (".xlsx", ".xlsm")


def recognise(file: DataFile, source: Source) -> str | None:
    is_workbook = file.head.startswith(b"PK\3\4") and file.suffix not in (".zip", ".ods", ".docx")
    return "an Excel workbook" if is_workbook else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    from crawlers.files.workbook import Workbook

    chosen = source.columns
    with file.open_seekable() as data:
        with open_archive(data, file.stored_bytes) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise BelowlineError(
                    "It is a zip archive, but no workbook. Give it the suffix .zip."
                )
        workbook = Workbook(data)
        heads = {sheet: _head(workbook.rows(sheet)) for sheet in workbook.sheets}
        headers = _sheets_of_comments({s: head for s, head in heads.items() if head}, file, chosen)
        for sheet, header in headers.items():
            yield from _records(workbook.rows(sheet), header, chosen)


def _head(rows: Iterator[tables.Cells]) -> list[tables.Cells]:
    """Returns the first rows, padded to one width."""
    head, _ = peek(rows, tables.ROWS_TO_FIND_HEADER)
    width = max((len(cells) for _, cells in head), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in head]


def _sheets_of_comments(
    heads: dict[str, list[tables.Cells]], file: DataFile, chosen: Mapping[str, str]
) -> dict[str, tables.Header]:
    if not heads:
        return {}
    headers = {sheet: tables.find_header(head, chosen) for sheet, head in heads.items()}
    fields = {sheet: find_fields(header.names, chosen) for sheet, header in headers.items()}
    names = {sheet: set(map(plain_name, header.names)) - {""} for sheet, header in headers.items()}
    best = max(headers, key=lambda s: (has_text(fields[s]), len(fields[s]), len(heads[s])))
    resolved = tables.resolve_header(headers[best], chosen)
    found = {}
    for sheet, header in headers.items():
        # One sheet may have a label column that the others lack. A codebook shares "Comment" only.
        is_alike = (
            fields[sheet].keys() == fields[best].keys()
            or len(fields[sheet].keys() & fields[best].keys()) > 1
            or names[sheet] <= names[best]
        )
        by_position = {field: column for field, column in chosen.items() if column.isdecimal()}
        if sheet == best:
            found[sheet] = resolved
        elif is_alike and header.known_names and (has_text(fields[sheet]) or "text" in by_position):
            present = {field: chosen[field] for field in chosen if field in fields[sheet]}
            found[sheet] = tables.resolve_header(header, present | by_position)
        elif has_text(fields[sheet]):
            message = "%s: the sheet %r is left out, as present columns are not those of %r."
            log.warning(message, file.name, sheet, best)
    return found


def _records(
    rows: Iterator[tables.Cells], header: tables.Header, chosen: Mapping[str, str]
) -> Iterator[Record]:
    table = tables.TableLayout(header.names, chosen)
    for number, cells in dropwhile(lambda row: row[0] <= header.number, rows):
        yield number, table.record(cells)
