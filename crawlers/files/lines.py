"""A text file's lines, in bounded memory."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice

import chardet

from crawlers.files import opening
from crawlers.files.opening import DAMAGE, DataFile
from db.errors import BelowlineError

# One for each script: a single line cannot tell two Latin code pages apart.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030"),
)


def numbered_lines(
    file: DataFile, encoding: str, errors: str, after_line: int = 0
) -> Iterator[tuple[int, str]]:
    limit = opening.MAX_VALUE_CHARACTERS
    with file.open() as data, io.TextIOWrapper(data, encoding, errors) as text:
        lines = enumerate(iter(partial(text.readline, limit), ""), 1)
        for number, line in islice(lines, after_line, None):
            if len(line) == limit:
                raise BelowlineError(f"Line {number:,} has over {limit:,} characters.")
            yield number, line


def guess_encoding(file: DataFile) -> str:
    """By the first line that is not ASCII, so that damage further down cannot spoil the rest."""
    telling_line = b""
    with file.open() as data, suppress(*DAMAGE):
        lines = iter(partial(data.readline, opening.MAX_VALUE_CHARACTERS), b"")
        telling_line = next(filterfalse(bytes.isascii, lines), b"")
    return str(chardet.detect(telling_line, include_encodings=_ENCODINGS)["encoding"])
