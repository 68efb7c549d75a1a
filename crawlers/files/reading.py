"""A file as a stream of rows."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from crawlers.columns import find_fields
from crawlers.dates import DateReader, decide_order
from crawlers.files import read_file
from crawlers.rows import Row, RowMaker, Skipped, Unreadable
from crawlers.sources import DateOrder, Source


def read_rows(
    name: str, source: Source, pseudonymise: Callable[[str], str | None], after_line: int = 0
) -> Generator[tuple[int, Row | Skipped]]:
    """Raises `BelowlineError` where the file breaks off, after the rows that did come."""

    def date_order() -> DateOrder:
        return source.date_order or decide_order(_dates_in_file(source))

    maker = RowMaker(name, source, DateReader(source.timezone, date_order), pseudonymise)
    with closing(read_file(source, after_line)) as records:
        for position, record in records:
            yield position, maker.make(record)


def describe(source: Source) -> str:
    """What kind of file it is, for the user."""
    assert source.path
    return f"a {source.path.suffix} file"


def _dates_in_file(source: Source) -> Iterator[str]:
    layouts: dict[tuple[str, ...], str | None] = {}
    for _, record in read_file(source):
        if not isinstance(record, Unreadable | Skipped):
            if (columns := tuple(record)) not in layouts:
                layouts[columns] = find_fields(columns, source.columns).get("created_at")
            if column := layouts[columns]:
                yield str(record[column])
