"""File readers, one module a format. Each streams `Record`s."""

from collections.abc import Generator

from crawlers.files import csv, jsonl, text
from crawlers.files.lines import UNREADABLE
from crawlers.rows import Record
from crawlers.sources import Source
from db.errors import BelowlineError

_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], csv.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".jl", ".json"], jsonl.read),
}


def read_file(source: Source, after_line: int = 0) -> Generator[Record]:
    path = source.path
    assert path
    suffix = "." + path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if not path.is_file():
        raise BelowlineError(f"There is no file {path}.")
    if suffix not in _READERS:
        raise BelowlineError(
            f"{path.name} is not a kind of file that belowline reads. "
            "Save it as .csv, .tsv or .jsonl, gzipped or not."
        )
    reader = text.read if source.background and suffix == ".txt" else _READERS[suffix]
    try:
        yield from reader(path, source, after_line)
    except UNREADABLE as error:
        raise BelowlineError(f"{path.name} could not be read to its end: {error}") from error
