"""A text file's lines, gzipped or not, in bounded memory."""

import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path

import chardet

from db.errors import BelowlineError

log = logging.getLogger("belowline")

MAX_LINE_CHARACTERS = 16_000_000
UNREADABLE = (OSError, EOFError, zlib.error, UnicodeError)


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def numbered_lines(
    path: Path, encoding: str, errors: str, after_line: int = 0
) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(open_bytes(path), encoding, errors) as file:
        lines = enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1)
        for number, line in islice(lines, after_line, None):
            if len(line) == MAX_LINE_CHARACTERS:
                raise BelowlineError(
                    f"Line {number:,} of {path.name} has over {MAX_LINE_CHARACTERS:,} characters. "
                    "belowline reads files with one comment a line."
                )
            yield number, line


def guess_encoding(path: Path) -> str:
    """By the first line that is not ASCII, so that damage further down cannot spoil the rest."""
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
