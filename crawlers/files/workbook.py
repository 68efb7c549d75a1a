"""The cells of an XLSX file, as text.

openpyxl holds a workbook's texts in memory. calamine holds each sheet, empty cells included, and
makes floats of long numbers. Here the texts wait on disk, and a number keeps its digits.
"""

import os
import posixpath
import re
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import accumulate
from tempfile import TemporaryFile
from typing import Self
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from crawlers.files.tables import Cells
from crawlers.files.xml import Element, elements, name_of
from crawlers.records.values import storable
from db.errors import BelowlineError

_LITERALS_IN_A_FORMAT = re.compile(r'"[^"]*"|\[[^]]*\]')


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._epoch = WINDOWS_EPOCH
        self.sheets: dict[str, str] = {}  # The part of each visible sheet, by its name.
        if "xl/workbook.xml" not in archive.namelist():
            raise BelowlineError("It is a zip archive, but no workbook. Give it the suffix .zip.")
        parts = {}
        for link in self._elements("xl/_rels/workbook.xml.rels", "Relationship"):
            part = posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
            parts[link.get("Id")] = parts[link.get("Type", "").rpartition("/")[2]] = part
        for element in self._elements("xl/workbook.xml", "workbookPr", "sheet"):
            if element.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            if name_of(element) == "sheet" and element.get("state", "visible") == "visible":
                link_id = next((v for k, v in element.items() if k.endswith("}id")), None)
                self.sheets[element.get("name")] = parts.get(link_id, "")
        self._date_styles = self._find_date_styles(parts.get("styles", ""))
        self._shared_part = parts.get("sharedStrings", "")
        self._shared_text = lru_cache(2000)(self._read_text)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._texts = stack.enter_context(TemporaryFile())
            texts = (_joined(text).encode() for text in self._elements(self._shared_part, "si"))
            self._offsets = array("q", accumulate(map(self._texts.write, texts), initial=0))
            self._texts.flush()
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._texts.close()

    def rows(self, sheet: str) -> Iterator[Cells]:
        """Those that are not blank."""
        number = 0
        for row in self._elements(self.sheets[sheet], "row"):
            try:
                number = int(row.get("r") or number + 1)
                cells = self._cells(row[:])
            except (ValueError, OverflowError, IndexError) as error:
                raise BelowlineError(
                    f"Row {number:,} of the sheet {sheet!r} is damaged."
                ) from error
            if any(map(str.strip, cells)):
                yield number, cells

    def _cells(self, row: list[Element]) -> list[str]:
        """A file may leave out empty cells. The last one's column shows whether it has."""
        texts = list(map(self._text, row))
        if not row or _column(row[-1]) == len(row):
            return texts
        cells: list[str] = []
        for cell, text in zip(row, texts, strict=True):
            if text or not cell.get("r"):
                cells += [""] * (_column(cell) - 1 - len(cells)) + [text]
        return cells

    def _text(self, cell: Element) -> str:
        if not len(cell):
            return ""
        kind, last = cell.get("t"), cell[-1]
        if kind == "inlineStr":
            return _joined(last)
        value: str | None = last.text
        if kind == "s" and value:
            return self._shared_text(value)
        if last.tag[-1] == "f" or (not value and len(cell) > 1):
            # pandas saves a comment that begins with "=" as a formula, which has no result.
            return f"={cell[0].text}" if cell[0].text and kind != "str" else ""
        if not value:
            return ""
        if kind == "b":
            return "true" if value == "1" else "false"
        if kind in (None, "n") and (style := cell.get("s")) in self._date_styles:
            return self._date(value, self._date_styles[style])
        return value

    def _read_text(self, number: str) -> str:
        start, end = self._offsets[int(number)], self._offsets[int(number) + 1]
        return os.pread(self._texts.fileno(), end - start, start).decode()

    def _date(self, serial: str, shows_time: bool) -> str:
        try:
            days = round(float(serial) * 86_400) / 86_400
            text = str(from_excel(days, self._epoch))
        except (ValueError, OverflowError):
            return serial
        return text if shows_time else text.removesuffix(" 00:00:00")

    def _find_date_styles(self, part: str) -> dict[str, bool]:
        """For each style that shows a date, whether it shows the time too."""
        formats = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        codes = []
        for element in self._elements(part, "numFmt", "xf"):
            if name_of(element.getparent()) == "numFmts":
                formats[element.get("numFmtId")] = element.get("formatCode", "")
            elif name_of(element.getparent()) == "cellXfs":
                codes.append(formats.get(element.get("numFmtId"), ""))
        return {
            str(style): "h" in _LITERALS_IN_A_FORMAT.sub("", code).lower()
            for style, code in enumerate(codes)
            if is_date_format(code)
        }

    def _elements(self, part: str, *names: str) -> Iterator[Element]:
        if part in self._archive.NameToInfo:
            with self._archive.open(part) as data:
                yield from elements(data, *names)  # type: ignore[arg-type]


def _column(cell: Element) -> int:
    """From 1, or 0 if the cell does not say."""
    place = cell.get("r")
    return column_index_from_string(place.rstrip("0123456789")) if place else 0


def _joined(element: Element) -> str:
    """A text is one `t`, or runs of them with formatting. Readings of Japanese are left out."""
    if len(element) == 1 and not len(only := element[0]):
        text: str = only.text or ""
    else:
        pieces = (t for t in element.iter("{*}t") if name_of(t.getparent()) != "rPh")
        text = "".join(piece.text or "" for piece in pieces)
    if "_x" in text:
        text = storable(unescape(text))
    return text.replace("\r\n", "\n")
