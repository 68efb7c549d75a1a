"""Reads background text that has no columns. Each line is one text."""

from collections.abc import Iterator

from crawlers.files.lines import encodings_of, numbered_lines
from crawlers.files.opening import DataFile
from crawlers.records.rows import Record
from crawlers.records.sources import Source

SUFFIXES = (".txt",)
GUESSES_ENCODING = True


def recognise(file: DataFile, source: Source) -> str | None:
    return "plain text" if source.background and file.suffix in SUFFIXES else None


def can_resume(file: DataFile) -> bool:
    return True


def read(file: DataFile, source: Source) -> Iterator[Record]:
    for number, line in numbered_lines(
        file, encodings_of(file, source), "replace", file.after_line
    ):
        if line.strip():
            yield number, {"text": line.strip()}
