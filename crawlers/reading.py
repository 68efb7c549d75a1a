"""A source, file or site, as a stream of rows."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from crawlers.columns import find_fields
from crawlers.dates import DateReader, decide_order
from crawlers.files import read_file
from crawlers.rows import Row, RowMaker, Unreadable
from crawlers.sources import DateOrder, Source
from crawlers.web.crawl import crawl


def read_rows(
    name: str, source: Source, pseudonymise: Callable[[str], str | None], after_line: int = 0
) -> Generator[tuple[int, Row]]:
    """Raises `BelowlineError` where the source breaks off, after the rows that did come."""

    def date_order() -> DateOrder:
        return source.date_order or decide_order(_dates_in_file(source) if source.path else [])

    dates = DateReader(source.timezone, date_order)
    maker = RowMaker(source.default_outlet(name), source.columns, dates, pseudonymise)
    with closing(read_file(source, after_line) if source.path else crawl(source)) as records:
        for position, record in records:
            row = maker.make(record)
            is_background = source.background and row.outlet
            yield (
                position,
                row._replace(outlet=source.default_outlet(name)) if is_background else row,
            )


def _dates_in_file(source: Source) -> Iterator[str]:
    layouts: dict[tuple[str, ...], str | None] = {}
    for _, record in read_file(source):
        if not isinstance(record, Unreadable):
            if (columns := tuple(record)) not in layouts:
                layouts[columns] = find_fields(columns, source.columns).get("created_at")
            if column := layouts[columns]:
                yield str(record[column])
