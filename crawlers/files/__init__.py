"""File readers, one module a format. Each streams `Record`s."""

import zlib
from collections.abc import Generator

from crawlers.files import csv, jsonl
from crawlers.rows import Record
from crawlers.sources import Source
from db.errors import BelowlineError

_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], csv.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".jl", ".json"], jsonl.read),
}


def read_file(source: Source) -> Generator[Record]:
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
    try:
        yield from _READERS[suffix](path, source)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise BelowlineError(f"{path.name} could not be read to its end: {error}") from error
