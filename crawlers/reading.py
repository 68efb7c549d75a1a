"""A source, file or site, as a stream of rows."""

import hashlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from importlib.metadata import version

from xxhash import xxh3_128

from crawlers.columns import find_fields
from crawlers.dates import DateReader, decide_order
from crawlers.files import read_file
from crawlers.rows import Row, RowMaker, Unreadable
from crawlers.sources import DateOrder, Source
from crawlers.web.crawl import crawl


def read_rows(
    name: str, source: Source, pseudonymise: Callable[[str], str | None]
) -> Generator[tuple[int, Row]]:
    """Raises `BelowlineError` where the source breaks off, after the rows that did come."""

    def date_order() -> DateOrder:
        return source.date_order or decide_order(_dates_in_file(source) if source.path else [])

    dates = DateReader(source.timezone, date_order)
    maker = RowMaker(source.outlet or name, source.columns, dates, pseudonymise)
    with closing(read_file(source) if source.path else crawl(source)) as records:
        for position, record in records:
            yield position, maker.make(record)


def fingerprint(source: Source, keep_names: bool) -> str | None:
    """The same as long as reading the source would give the same rows. Only files have one."""
    if source.path is None:
        return None
    recipe = f"{version('belowline')} {keep_names} {source.model_dump_json()}"
    try:
        with source.path.open("rb") as file:
            return hashlib.file_digest(file, lambda: xxh3_128(recipe.encode())).hexdigest()
    except OSError:
        return None  # Reading it will say why.


def _dates_in_file(source: Source) -> Iterator[str]:
    layouts: dict[tuple[str, ...], str | None] = {}
    for _, record in read_file(source):
        if not isinstance(record, Unreadable):
            if (columns := tuple(record)) not in layouts:
                layouts[columns] = find_fields(columns, source.columns).get("created_at")
            if column := layouts[columns]:
                yield str(record[column])
