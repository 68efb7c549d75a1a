"""Background text with no columns: each line is a text."""

from collections.abc import Iterator
from pathlib import Path

from crawlers.files.lines import guess_encoding, numbered_lines
from crawlers.rows import Record
from crawlers.sources import Source


def read(path: Path, source: Source, after_line: int) -> Iterator[Record]:
    encoding = source.encoding or guess_encoding(path)
    for number, line in numbered_lines(path, encoding, "replace", after_line):
        if line.strip():
            yield number, {"text": line.strip()}
