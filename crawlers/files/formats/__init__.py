"""The formats, one module each. To add one, write its module and list it here."""

from collections.abc import Iterator
from typing import Protocol

from crawlers.files.formats import (
    csv,
    disqus,
    json,
    jsonl,
    page,
    parquet,
    reddit,
    stackexchange,
    text,
    wordpress,
    xlsx,
    ytdlp,
)
from crawlers.files.opening import DataFile
from crawlers.rows import Record
from crawlers.sources import Source


class Format(Protocol):
    def recognise(self, file: DataFile, source: Source) -> str | None:
        """A few words for the user, if the file is in this format."""

    def read(self, file: DataFile, source: Source) -> Iterator[Record]: ...


# The first that recognises a file reads it, so the particular come before the general.
FORMATS: list[Format] = [
    *(xlsx, parquet, page, wordpress, disqus, stackexchange),
    *(text, ytdlp, reddit, jsonl, json, csv),
]

# What is looked at in a folder. The last are not read, and passing them over would hide that.
DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq", ".html", ".htm"),
    *(".json", ".jsonl", ".ndjson", ".jl", ".xml", ".wxr", ".zip"),
    *(".xls", ".ods", ".tar", ".tgz", ".7z"),
}


def can_resume(found: Format, file: DataFile) -> bool:
    """Whether it has one row a line, and so heeds `DataFile.after_line`."""
    return found in (csv, text, jsonl) or (found is reddit and jsonl.has_lines(file))
