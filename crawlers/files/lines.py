"""A text file's lines, gzipped or not, in bounded memory."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from db.errors import BelowlineError

MAX_LINE_CHARACTERS = 16_000_000


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def numbered_lines(path: Path, encoding: str, errors: str) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(open_bytes(path), encoding, errors) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise BelowlineError(
                    f"Line {number:,} of {path.name} has over {MAX_LINE_CHARACTERS:,} characters. "
                    "belowline reads files with one comment a line."
                )
            yield number, line
