"""Reads a text file line by line, in bounded memory, and guesses its encoding."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice, pairwise

import chardet
from chardet import EncodingEra

from crawlers.files import opening
from crawlers.files.opening import CHUNK_BYTES, READ_ERRORS, DataFile, Encodings
from crawlers.records.sources import Source
from db.errors import BelowlineError

_SAMPLE_LINES = 200
# The code pages of DOS, old Macs and mainframes would win on short Western texts.
_ERAS = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO
_ENCODINGS_OF_FIRST_RELEASE = (
    *("utf-8", "utf-8-sig", "utf-16", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030"),
)

Line = tuple[int, str]  # The number counts from 1.


def numbered_lines(
    file: DataFile, encodings: Encodings, errors: str, after_line: int = 0
) -> Iterator[Line]:
    limit = opening.MAX_VALUE_CHARACTERS
    for (start, encoding), (stop, _) in pairwise([*encodings, (None, "")]):
        with file.open() as data, io.TextIOWrapper(data, encoding, errors) as text:
            lines = enumerate(iter(partial(text.readline, limit), ""), 1)
            for number, line in islice(lines, max(start or 0, after_line), stop):
                if len(line) == limit:
                    raise BelowlineError(f"Line {number:,} has over {limit:,} characters.")
                yield number, line


def encodings_of(file: DataFile, source: Source) -> Encodings:
    return file.encodings or [(0, source.encoding or guess_encoding(file))]


def guess_encoding(file: DataFile) -> str:
    """Goes by the first lines that are not ASCII, or by the very first if that is Unicode.

    One damaged byte further down would otherwise turn a UTF-8 file into a code page.
    """
    lines = _non_ascii_lines(file, _SAMPLE_LINES)
    of_first = _detect(lines[:1])
    return of_first if of_first.lower().startswith("utf") else _detect(lines)


def guess_of_first_release(file: DataFile) -> str:
    """Returns the encoding in which belowline 0.1.0 has read this file."""
    line = b"".join(_non_ascii_lines(file, 1))
    found = chardet.detect(line, include_encodings=_ENCODINGS_OF_FIRST_RELEASE)
    return found["encoding"] or "utf-8"


def _detect(lines: list[bytes]) -> str:
    found = chardet.detect(b"".join(lines), encoding_era=_ERAS, prefer_superset=True)["encoding"]
    # One stray byte rules out Windows-1252 for chardet, and Latin-1 has no curly quotes or dashes.
    return "Windows-1252" if found in ("ISO-8859-1", "iso8859-15") else found or "utf-8"


def _non_ascii_lines(file: DataFile, count: int) -> list[bytes]:
    found: list[bytes] = []
    with file.open() as data, suppress(*READ_ERRORS):
        lines = iter(partial(data.readline, CHUNK_BYTES), b"")
        found.extend(islice(filterfalse(bytes.isascii, lines), count))
    return found
