"""Raw comments: every version that a source has delivered."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute
from db.queries import progress
from db.queries.progress import Backlog, Span

_TO_CLEAN = """SELECT id, octet_length(text) FROM raw_comments WHERE id > %(after)s
    AND id <= (SELECT revision FROM progress WHERE step = 'validate')"""


class Stored(NamedTuple):
    comment_id: int
    digest: int
    source_run_id: int
    source: str


def histories(connection: Connection, keys: list[bytes]) -> dict[bytes, list[Stored]]:
    """The stored versions of each of these comments that has any, oldest first."""
    rows = driver(connection).execute(
        """SELECT r.key, r.comment_id, r.digest, r.source_run_id, s.source
           FROM unnest(%b::bytea[]) AS wanted (key),
                LATERAL (SELECT * FROM raw_comments WHERE key = wanted.key OFFSET 0) AS r
           JOIN source_runs s ON s.id = r.source_run_id ORDER BY r.id""",
        [list(set(keys))],
        binary=True,
    )
    found: dict[bytes, list[Stored]] = {}
    for row in rows.fetchall():
        found.setdefault(row[0], []).append(Stored._make(row[1:]))
    return found


def new_comment_ids(connection: Connection, count: int) -> Iterator[int]:
    ids = "SELECT array_agg(nextval('comment_ids')) FROM generate_series(1, %(count)s)"
    return iter(execute(connection, ids, count=count).scalar() or [])


def insert(connection: Connection, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    copy_rows(connection, "raw_comments", columns, rows)


def has_rows_to_clean(connection: Connection) -> bool:
    query = f"SELECT EXISTS ({_TO_CLEAN})"
    return bool(execute(connection, query, after=progress.position(connection, "clean")).scalar())


def to_clean(connection: Connection, batch_rows: int) -> Backlog:
    return progress.backlog(
        connection, _TO_CLEAN, progress.position(connection, "clean"), batch_rows
    )


def read(connection: Connection, span: Span) -> list[Any]:
    # Plain named tuples: every field of every row is read by name.
    cursor = driver(connection).cursor(row_factory=namedtuple_row, binary=True)
    return cursor.execute(
        """SELECT r.*, s.source, s.is_background, runs.started_at AS seen_at FROM raw_comments r
           JOIN source_runs s ON s.id = r.source_run_id JOIN runs ON runs.id = s.run_id
           WHERE r.id > %s AND r.id <= %s ORDER BY r.id""",
        span,
    ).fetchall()
