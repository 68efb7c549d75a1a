"""Excel workbooks. Every sheet that has the columns of the best one is read."""

import logging
from collections.abc import Iterator
from itertools import dropwhile

from crawlers.columns import find_fields, has_text
from crawlers.files import tables
from crawlers.files.opening import DataFile, open_archive
from crawlers.files.streams import peek
from crawlers.rows import Record
from crawlers.sources import Source

log = logging.getLogger("belowline")


def recognise(file: DataFile, source: Source) -> str | None:
    is_workbook = file.head.startswith(b"PK\3\4") and file.suffix not in (".zip", ".ods", ".docx")
    return "an Excel workbook" if is_workbook else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    from crawlers.files.workbook import Workbook

    chosen = source.columns
    with file.open_seekable() as data, open_archive(data, file.stored_bytes) as archive:
        workbook = Workbook(archive)
        heads = {s: peek(workbook.rows(s), tables.ROWS_TO_FIND_HEADER)[0] for s in workbook.sheets}
        headers = {sheet: tables.find_header(head, chosen) for sheet, head in heads.items() if head}
        if not headers:
            return
        fields = {sheet: find_fields(header.names, chosen) for sheet, header in headers.items()}
        best = max(headers, key=lambda s: (has_text(fields[s]), len(fields[s]), len(heads[s])))
        for sheet, header in headers.items():
            if sheet == best or (fields[sheet] and fields[sheet].keys() == fields[best].keys()):
                width = max(len(cells) for _, cells in heads[sheet])
                yield from _records(workbook.rows(sheet), tables.settle(header, width, chosen))
            elif has_text(fields[sheet]):
                log.warning(
                    "%s: the sheet %r is left out, as its columns are not those of %r.",
                    file.name,
                    sheet,
                    best,
                )


def _records(rows: Iterator[tables.Cells], header: tables.Header) -> Iterator[Record]:
    for number, cells in dropwhile(lambda row: row[0] <= header.number, rows):
        yield number, tables.as_record(cells, header.names)
