"""Reads a web page that was saved to disk."""

from collections.abc import Iterator

from crawlers.files.opening import DataFile
from crawlers.records.rows import Record
from crawlers.records.sources import Source
from db.errors import BelowlineError

SUFFIXES = (".html", ".htm")
MAX_PAGE_BYTES = 20_000_000


def recognise(file: DataFile, source: Source) -> str | None:
    return "a saved page" if file.suffix in SUFFIXES else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    from crawlers.html.pages import saved_page

    with file.open() as page:
        data = page.read(MAX_PAGE_BYTES + 1)
    if len(data) > MAX_PAGE_BYTES:
        raise BelowlineError(f"The page has over {MAX_PAGE_BYTES:,} bytes.")
    yield from saved_page(data, file.name, source)
