"""From a file into Postgres. Only what the last read has not seen is read."""

from collections.abc import Callable
from contextlib import closing

from sqlalchemy import Connection

from crawlers.files.bookmark import Bookmark, find_end
from crawlers.files.lines import UNREADABLE
from crawlers.files.reading import read_rows
from crawlers.sink import BATCH_ROWS, Sink
from crawlers.sources import Source
from db.errors import BelowlineError
from db.queries import sources as reads
from db.secret import Pseudonyms


def load(
    connection: Connection,
    read_id: int,
    name: str,
    source: Source,
    pseudonyms: Pseudonyms,
    advance: Callable[[int], None],
) -> None:
    assert source.path

    def read(after_line: int = 0) -> None:
        sink = Sink(connection, read_id, name, pseudonyms)
        try:
            with closing(read_rows(name, source, pseudonyms.of, after_line)) as rows:
                for position, row in rows:
                    sink.add(position, row)
                    if sink.is_full:
                        sink.commit()
                        advance(BATCH_ROWS)
        except BelowlineError:
            sink.commit()  # What came before the damage is kept.
            raise
        sink.commit(is_last=True)

    last = next(iter(reads.earlier_reads(connection, name, read_id)), None)
    earlier = Bookmark(*last.bookmark) if last and last.bookmark and last.is_checked else None
    try:
        written_at = source.path.stat().st_mtime_ns
        end, is_continued = find_end(source, pseudonyms.keep_names, earlier)
    except UNREADABLE:  # The reader says why, and delivers what comes before the damage.
        read()
        return

    # A row without an id is known by how often its like has come before, which takes all rows.
    if (
        last
        and earlier
        and (end == earlier or (is_continued and not last.profile.get("without_id")))
    ):
        reads.repeat(connection, read_id, last)
        if end != earlier:
            read(earlier.lines)
    else:
        read()
    if source.path.stat().st_mtime_ns == written_at:
        reads.save(connection, read_id, bookmark=end)
