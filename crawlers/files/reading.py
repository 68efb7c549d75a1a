"""Reads a file, or a folder of files, as a stream of rows."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import PurePosixPath
from typing import Any

from crawlers.files.finding import find_files, is_collection
from crawlers.files.formats import FORMATS, FileFormat
from crawlers.files.opening import READ_ERRORS, DataFile
from crawlers.files.responses import are_responses, with_responses
from crawlers.files.streams import ROWS_TO_FIND_COLUMNS, peek
from crawlers.records.columns import find_fields
from crawlers.records.dates import DateReader, decide_order
from crawlers.records.disk_map import key_of
from crawlers.records.rows import Record, Row, RowMaker, Skipped
from crawlers.records.sources import DateOrder, Source
from db.errors import BelowlineError

_FILES_TO_DESCRIBE = 20
_FAILURES_TO_LIST = 3
_ONE_ROW_IN = 20

Pseudonymise = Callable[[str], str | None]
Rows = Generator[tuple[int, Row | Skipped]]


def read_rows(name: str, source: Source, pseudonymise: Pseudonymise) -> Rows:
    return FileReader(name, source, pseudonymise).all_rows()


def describe(source: Source) -> str:
    """Says in a few words, for the user, what kind of file or folder a source is."""
    assert source.path
    reader = FileReader("", source, lambda _: None)
    kinds: dict[str, None] = {}
    count = 0
    for count, file in enumerate(reader.files(), 1):
        if count <= _FILES_TO_DESCRIBE:
            with reader.collecting_errors():
                kinds[reader.describe(file)] = None
    if not kinds:
        reader.raise_failures()
    if not reader.is_collection:
        return next(iter(kinds))
    holder = "a folder" if source.path.is_dir() else "a zip archive"
    return f"{holder} with {count:,} file{'s' * (count != 1)} ({', '.join(kinds)})"


class FileReader:
    """Reads the files of one source once, and collects their errors."""

    def __init__(
        self,
        name: str,
        source: Source,
        pseudonymise: Pseudonymise,
        for_site: Callable[[str, int], Pseudonymise] | None = None,
    ) -> None:
        """`for_site` gives the pseudonymiser for a site whose users are mere numbers.

        It is called with the file's outlet and subfolder, and a hash of its first comment.
        """
        assert source.path
        self._name, self.source, self._path = name, source, source.path
        self._pseudonymise = pseudonymise
        self._for_site = for_site
        # These are the columns that were left out, in all files so far and in the last one.
        self.left_out: set[str] = set()
        self.last_left_out: set[str] = set()
        self.is_collection = is_collection(source.path)
        self.failures: list[BelowlineError] = []

    def files(self) -> Iterator[DataFile]:
        is_empty = True
        for file in find_files(self._path):
            if isinstance(file, BelowlineError):
                self.failures.append(file)
            elif not self._is_other_xml(file):
                is_empty = False
                yield file
        if is_empty and not self.failures:
            raise BelowlineError(f"{self._path.name} holds no file that belowline reads.")

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self.failures.append(error)

    def raise_failures(self) -> None:
        if messages := list(map(str, self.failures[:_FAILURES_TO_LIST])):
            more = len(self.failures) - len(messages)
            raise BelowlineError("\n".join([*messages, *[f"{more:,} more failed."] * (more > 0)]))

    def format_of(self, file: DataFile) -> tuple[FileFormat, str]:
        with naming_in_errors(file):
            for one in FORMATS:
                if kind := one.recognise(file, self.source):
                    return one, kind
            if not file.head:
                raise BelowlineError("It is empty.")
            raise BelowlineError(
                "This is not a kind of file that belowline reads. "
                "Save it as CSV, XLSX, JSON, JSON Lines or Parquet."
            )

    def describe(self, file: DataFile) -> str:
        file_format, kind = self.format_of(file)
        with naming_in_errors(file):
            records = (record for _, record in islice(file_format.read(file, self.source), 10))
            first = next((record for record in records if isinstance(record, Mapping)), {})
        column = find_fields(first, self.source.columns).get("text", "text")
        return kind if column.lower() == "text" else f"{kind}; text is the column {column}"

    def all_rows(self) -> Rows:
        """Raises `BelowlineError` for files that break off, after all the rows that did come."""
        for file in self.files():
            with self.collecting_errors():
                yield from self.rows(file)
        self.raise_failures()

    def rows(self, file: DataFile) -> Rows:
        with naming_in_errors(file):
            sample, records = self._records(file)
            maker = self._maker(file, sample)
            try:
                for position, record in records:
                    row = maker.make(record)
                    if self.is_collection and isinstance(row, Row) and row.problem:
                        row = row._replace(problem=f"{file.name}: {row.problem}")
                    yield position, row
            finally:
                self.last_left_out = maker.left_out
                self.left_out |= maker.left_out

    def sample_rows(self) -> Iterator[tuple[Row, int]]:
        """Yields each file's first rows and a share of the rest, with how many each stands for."""
        for file in self.files():
            with self.collecting_errors(), naming_in_errors(file):
                sample, records = self._records(file)
                make = self._maker(file, sample, filters_extra=False).make
                first = zip(islice(records, ROWS_TO_FIND_COLUMNS), repeat(1))
                rest = zip(islice(records, 0, None, _ONE_ROW_IN), repeat(_ONE_ROW_IN))
                for (_, record), weight in chain(first, rest):
                    if isinstance(row := make(record), Row) and row.text:
                        yield row, weight

    def _maker(
        self, file: DataFile, sample: list[Mapping[str, Any]], filters_extra: bool = True
    ) -> RowMaker:
        source, pseudonymise = self.source, self._pseudonymise
        dates = DateReader(source.timezone, lambda: source.date_order or self._date_order(file))
        if self._for_site and getattr(self.format_of(file)[0], "NUMBERS_USERS", False):
            place = PurePosixPath(source.default_outlet(self._name), file.name).parent
            first = [(record["created_at"], record["text"]) for record in sample[:1]]
            pseudonymise = self._for_site(str(place).lower(), key_of(ascii(first).encode()))
        return RowMaker(self._name, source, dates, pseudonymise, sample if filters_extra else None)

    def _records(self, file: DataFile) -> tuple[list[Mapping[str, Any]], Iterator[Record]]:
        """Returns the file's first records as a sample, and the records that are to be read."""
        read, chosen = self.format_of(file)[0].read, self.source.columns
        head, records = peek(read(replace(file, after_line=0), self.source), ROWS_TO_FIND_COLUMNS)
        if file.after_line:
            records = read(file, self.source)
        sample = [record for _, record in head if isinstance(record, Mapping)]
        fields = find_fields(dict.fromkeys(chain.from_iterable(sample)), chosen)
        # In JSON, a review has the key only once it is answered, which may be far down.
        response = fields.get("response")
        has_responses = response and are_responses(record.get(response) for record in sample)
        if has_responses or (not response and "rating" in fields):
            outlet = self.source.default_outlet(self._name)
            return sample, with_responses(records, outlet, chosen, is_expected=bool(response))
        return sample, records

    def _is_other_xml(self, file: DataFile) -> bool:
        """Whether it is XML in no known format, like the Posts.xml and Users.xml of a dump."""
        with suppress(*READ_ERRORS, BelowlineError):  # Reading the file reports the error.
            if self.is_collection and file.suffix == ".xml" and file.head:
                return not any(one.recognise(file, self.source) for one in FORMATS)
        return False

    def _date_order(self, file: DataFile) -> DateOrder:
        """Goes by the file's own dates or, if those are ambiguous, by all files of the source."""
        with suppress(BelowlineError):
            return decide_order(self._dates_in([file]))
        return self._order_of_all

    @cached_property
    def _order_of_all(self) -> DateOrder:
        files = (file for file in find_files(self._path) if isinstance(file, DataFile))
        return decide_order(self._dates_in(files))

    def _dates_in(self, files: Iterable[DataFile]) -> Iterator[str]:
        for file in files:
            with suppress(*READ_ERRORS, BelowlineError):
                for _, record in self._records(replace(file, after_line=0))[1]:
                    if isinstance(record, Mapping):
                        column = find_fields(record, self.source.columns).get("created_at")
                        yield from [str(record[column])] if column else []


class FileError(BelowlineError):
    """An error whose message names the file."""


@contextmanager
def naming_in_errors(file: DataFile) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except BelowlineError as error:
        raise FileError(f"{file.name}: {error}") from error
    except RecursionError as error:
        raise FileError(f"{file.name} is nested too deeply.") from error
    except READ_ERRORS as error:
        raise FileError(f"{file.name} could not be read to its end: {error}") from error
