"""The cells of an XLSX file, as text.

Spreadsheet libraries hold a workbook's texts in memory, or turn its long numbers into floats.
Here the texts wait on disk, and a number keeps the digits that the file has.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from crawlers.files.scratch import Scratch
from crawlers.files.tables import Cells, is_blank
from crawlers.files.values import storable
from crawlers.files.xml import Element, elements, name_of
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
        texts = Scratch()
        for index, text in enumerate(self._elements(parts.get("sharedStrings", ""), "si")):
            texts.put(index, _joined(text))
        self._shared_text = lru_cache(1000)(lambda index: texts.get(int(index)) or "")

    def rows(self, sheet: str) -> Iterator[Cells]:
        """Those that are not blank."""
        number = 0
        for row in self._elements(self.sheets[sheet], "row"):
            cells: list[str] = []
            try:
                number = int(row.get("r") or number + 1)
                for cell in row:
                    if len(cell):
                        if place := cell.get("r"):
                            cells += [""] * (_column(place.rstrip("0123456789")) - 1 - len(cells))
                        cells.append(self._text(cell))
                    elif "r" not in cell.attrib:
                        cells.append("")
            except (ValueError, OverflowError) as error:
                raise BelowlineError(
                    f"Row {number:,} of the sheet {sheet!r} is damaged."
                ) from error
            if not is_blank(cells):
                yield number, cells

    def _text(self, cell: Element) -> str:
        kind, last = cell.get("t"), cell[-1]
        if kind == "inlineStr":
            return _joined(last)
        value: str | None = last.text
        if kind == "s":
            return self._shared_text(value) if value else ""
        if last.tag[-1] == "f" or (not value and len(cell) > 1):
            # pandas saves a comment that begins with "=" as a formula, which has no result.
            return f"={cell[0].text}" if cell[0].text and kind != "str" else ""
        if not value:
            return ""
        if kind == "b":
            return "true" if value == "1" else "false"
        if kind in (None, "n") and cell.get("s") in self._date_styles:
            return self._date(value, self._date_styles[cell.get("s")])
        return value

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


_column = lru_cache(None)(column_index_from_string)


def _joined(element: Element) -> str:
    """A text is one `t`, or runs of them with formatting. Readings of Japanese are left out."""
    if len(element) == 1 and (only := element[0]).tag[-1] == "t":
        text: str = only.text or ""
    else:
        pieces = (t for t in element.iter("{*}t") if name_of(t.getparent()) != "rPh")
        text = "".join(piece.text or "" for piece in pieces)
    if "_x" in text:
        text = storable(unescape(text))
    return text.replace("\r\n", "\n")
