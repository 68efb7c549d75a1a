"""From files into Postgres. Only what the last read has not seen is read."""

import gc
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection

from crawlers.files.bookmark import Bookmark, End, find_end, settings_of, stamp_of
from crawlers.files.formats import can_resume
from crawlers.files.lines import encodings_of, guess_encoding, guess_of_first_release
from crawlers.files.opening import DAMAGE, DataFile, Encodings
from crawlers.files.reading import FileError, Pseudonymise, Reader, naming
from crawlers.ingest.identity.origins import Origin, find_origin
from crawlers.ingest.sink import Sink
from crawlers.records.extra import say_what_is_left_out
from crawlers.records.sources import Source
from db.errors import BelowlineError
from db.queries import raw, sites
from db.queries import sources as reads
from db.secret import Pseudonyms, at_site

_MAY_BE_MASKED = re.compile(r"@|\bu(?:ser)?/")


@contextmanager
def _collecting_garbage_rarely() -> Iterator[None]:
    """Rows hold no cycles, and searching each batch for some takes a sixth of a load's time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_garbage_rarely()
def load(
    connection: Connection,
    read_id: int,
    name: str,
    source: Source,
    pseudonyms: Pseudonyms,
    is_placeholder: Callable[[str], bool],
    advance: Callable[[int], None],
) -> None:
    """Raises `BelowlineError` for broken files, once all that could be read is committed."""
    reader = _reader(connection, name, source, pseudonyms)
    sink = Sink(connection, read_id, name, pseudonyms, is_placeholder)
    last = _LastRead(connection, name, read_id, reader.is_collection)
    loader = _Loader(reader, sink, last, settings_of(source, pseudonyms.keep_names), advance)
    bookmarks = {}
    for file in reader.files():
        with reader.sparing_the_others():
            if bookmark := loader.load(file):
                bookmarks[file.name] = bookmark
    # What looks like an undone edit may be followed by its newer version in the part that broke.
    if not (reader.failures and sink.has_undecided_rows):
        reads.save(connection, read_id, bookmark=bookmarks)
    last.carry_rejects()
    sink.commit(is_last=not reader.failures)
    say_what_is_left_out(name, reader.left_out)
    reader.raise_failures()


def origin_of(
    connection: Connection, name: str, source: Source, pseudonyms: Pseudonyms
) -> Origin | None:
    """The source and outlet under which the comments of these files are stored already."""
    with suppress(BelowlineError):  # Its reading will tell.
        return find_origin(connection, _reader(connection, name, source, pseudonyms).some_rows())
    return None


def names_its_outlets(name: str, source: Source) -> bool:
    with suppress(BelowlineError):  # Its reading will tell.
        for row, _ in Reader(name, source, str).some_rows():
            return row.outlet != source.default_outlet(name)
    return False


def _reader(connection: Connection, name: str, source: Source, pseudonyms: Pseudonyms) -> Reader:
    def of_site(place: str, first_comment: int) -> Pseudonymise:
        site = sites.settle(connection, place, name, first_comment)
        return (lambda user: pseudonyms.of(at_site(user, site))) if site else pseudonyms.of

    return Reader(name, source, pseudonyms.of, of_site)


class _LastRead:
    """What the read before this one found in each file."""

    def __init__(self, connection: Connection, name: str, read_id: int, names_files: bool) -> None:
        self._connection, self._read_id, self._names_files = connection, read_id, names_files
        self.bookmarks: dict[str, Bookmark] = {}
        self._repeated: list[str | None] = []
        last = next(iter(reads.earlier_reads(connection, name, read_id)), None)
        if last and last.is_checked and isinstance(last.bookmark, dict):
            self._id = last.id
            self._rejects = raw.count_rejects(connection, last.id, by_file=names_files)
            # Rejects mask a file name that looks like a mention, so its own cannot be told.
            has_strays = names_files and not self._rejects.keys() <= last.bookmark.keys()
            for file, (stamp, end, *counts) in last.bookmark.items():
                if not (has_strays and _MAY_BE_MASKED.search(file)):
                    self.bookmarks[file] = Bookmark(stamp, End(*end), *counts)

    def repeat(self, file: DataFile, sink: Sink) -> None:
        """Records what reading the same rows again would find, without reading them."""
        earlier, name = self.bookmarks[file.name], file.name if self._names_files else None
        sink.repeat(earlier.rows, earlier.skipped, self._rejects.get(name, 0), earlier.profile)
        self._repeated.append(name)

    def carry_rejects(self) -> None:
        if self._repeated:
            files = list(filter(None, self._repeated)) if self._names_files else None
            raw.move_rejects(self._connection, self._id, self._read_id, files)


class _Loader:
    def __init__(
        self,
        reader: Reader,
        sink: Sink,
        last: _LastRead,
        settings: bytes,
        advance: Callable[[int], None],
    ) -> None:
        self._reader, self._sink, self._last = reader, sink, last
        self._settings, self._advance = settings, advance

    def load(self, file: DataFile) -> Bookmark | None:
        sink = self._sink
        # An earlier file has brought an old version of a comment, and this one may hold the newer.
        earlier = None if sink.has_undecided_rows else self._last.bookmarks.get(file.name)
        end, is_continued = None, False
        with naming(file):
            stamp, own_stamp = stamp_of(file, self._settings), stamp_of(file, b"")
            if earlier and earlier.stamp == stamp:
                end = earlier.end
            else:
                with suppress(*DAMAGE):  # The reader says why, after the rows that come before it.
                    end, is_continued = find_end(file, self._settings, earlier and earlier.end)
        if earlier and end == earlier.end:
            self._last.repeat(file, sink)
            return earlier._replace(stamp=stamp, own_stamp=own_stamp)

        file_format = self._reader.format_of(file)[0]
        if getattr(file_format, "GUESSES_ENCODING", False):
            # An upgrade blanks the digest, and other settings change it.
            has_old_lines = (
                earlier
                and end
                and (is_continued or not earlier.end.digest or end[:2] == earlier.end[:2])
            )
            with naming(file):
                encodings = self._encodings(file, earlier if has_old_lines else None)
            file = replace(file, encodings=encodings)
        rows, skipped, profile = 0, sink.skipped, Counter(sink.profile)
        resumed = None
        certain = earlier.numbering if earlier and earlier.own_stamp == own_stamp else None
        # A row without an id is known by how often its like has come before, which takes all rows.
        if (
            earlier
            and is_continued
            and earlier.numbering is not None
            and not earlier.profile.get("without_id")
            and can_resume(file_format, file)
        ):
            self._last.repeat(file, sink)
            rows, file = earlier.rows, replace(file, after_line=earlier.end.lines)
            resumed = earlier.numbering
        name = file.name if self._reader.is_collection else None
        numbering = sink.begin_file(name, resumed, certain)
        rows += self._read(file)
        sink.profile.update(f"left_out.{column}" for column in self._reader.last_left_out)
        with naming(file):
            if end is None or stamp_of(file, self._settings) != stamp:
                return None
        found = {k: n - profile[k] for k, n in sink.profile.items() if not k.startswith("new")}
        last = numbering.current if numbering.can_resume else None
        return Bookmark(
            stamp, end, rows, sink.skipped - skipped, found, last, own_stamp, file.encodings
        )

    def _encodings(self, file: DataFile, earlier: Bookmark | None) -> Encodings:
        """Keeps the encoding of the lines that are stored, or they would come as new comments."""
        source = self._reader.source
        if source.encoding or not earlier:
            return encodings_of(file, source)
        known, guess = (
            earlier.encodings or [(0, guess_of_first_release(file))],
            guess_encoding(file),
        )
        return known if guess == known[-1][1] else [*known, (earlier.end.lines, guess)]

    def _read(self, file: DataFile) -> int:
        sink, count, shown = self._sink, 0, 0
        try:
            for count, (position, row) in enumerate(self._reader.rows(file), 1):
                sink.add(position, row)
                if sink.is_full:
                    sink.send()
                    self._advance(count - shown)
                    shown = count
        except FileError:
            sink.commit()  # What came before the damage is kept.
            raise
        finally:
            sink.settle()
        sink.commit()
        self._advance(count - shown)
        return count
