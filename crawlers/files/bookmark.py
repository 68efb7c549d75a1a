"""Recognises a file that is unchanged or has only grown, so that only the new is read."""

import io
from importlib.metadata import version
from typing import NamedTuple

from xxhash import xxh3_128

from crawlers.files.lines import open_bytes
from crawlers.sources import Source

_CHUNK = 1 << 20


class Bookmark(NamedTuple):
    """The end of a file, and a hash of all before it and of the settings it was read with."""

    characters: int
    lines: int
    digest: str


def find_end(source: Source, keep_names: bool, earlier: Bookmark | None) -> tuple[Bookmark, bool]:
    """The file's end now, and whether it still begins with the whole lines before `earlier`."""
    assert source.path
    digest = xxh3_128(f"{version('belowline')} {keep_names} {source.model_dump_json()}".encode())
    characters = lines = 0
    is_continued = False
    # Latin-1 takes any bytes, and line ends are counted just as the readers count them.
    with io.TextIOWrapper(open_bytes(source.path), "latin-1") as file:
        while True:
            to_mark = earlier.characters - characters if earlier else 0
            if not (chunk := file.read(to_mark if 0 < to_mark < _CHUNK else _CHUNK)):
                return Bookmark(characters, lines, digest.hexdigest()), is_continued
            digest.update(chunk.encode("latin-1"))
            characters, lines = characters + len(chunk), lines + chunk.count("\n")
            if earlier and characters == earlier.characters:
                # A NUL suggests UTF-16, whose lines are not those counted here.
                is_whole = chunk.endswith("\n") and "\0" not in chunk
                is_continued = is_whole and digest.hexdigest() == earlier.digest
