"""Raw comments: every version that a source has delivered."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from psycopg.rows import namedtuple_row
from psycopg.types.json import set_json_dumps
from sqlalchemy import Connection

from db.connection import driver, execute, mapping
from db.queries import progress
from db.queries.progress import Backlog, Span

_TO_CLEAN = """SELECT id, octet_length(text) FROM raw_comments WHERE id > %(after)s
    AND id <= (SELECT revision FROM progress WHERE step = 'validate')"""

# The key in `extra` that says which file of a folder a row came from.
FILE_KEY = "source_file"
_FILE_OF_REJECT = f"rejects.row -> 'extra' ->> '{FILE_KEY}'"

# The columns that a sink fills, with their types.
VERSION = {
    "source_run_id": "int4",
    "comment_id": "int8",
    "is_new": "bool",
    "position": "int8",
    "key": "bytea",
    **dict.fromkeys(["digest", "content_hash", "numbering"], "int8"),
}
CONTENT = {
    **dict.fromkeys(["problem", "outlet", "thread_external_id", "thread_title"], "text"),
    **dict.fromkeys(["thread_author", "thread_url", "external_id", "parent_external_id"], "text"),
    **dict.fromkeys(["author", "title", "text", "url", "split"], "text"),
    "rating": "float8",
    "labels": "jsonb",
    "extra": "jsonb",
}
DATE = {
    "date_text": "text",
    "date_precision": "text",
    "created_at": "timestamptz",
    "is_date_relative": "bool",
}


def last_revision(connection: Connection) -> int:
    return execute(connection, "SELECT max(id) FROM raw_comments").scalar() or 0


def new_comment_ids(connection: Connection, count: int) -> Iterator[int]:
    ids = "SELECT array_agg(nextval('comment_ids')) FROM generate_series(1, %(count)s)"
    return iter(execute(connection, ids, count=count).scalar() or [])


@contextmanager
def inserting(connection: Connection, rows: Iterable[Sequence[Any]]) -> Iterator[None]:
    """Sends rows of `VERSION`, `CONTENT` and `DATE`, with their JSON as text.

    Postgres stores them while the caller does other work, in which the connection is busy.
    """
    columns = VERSION | CONTENT | DATE
    cursor = driver(connection).cursor()
    set_json_dumps(str.encode, cursor)
    with cursor.copy(
        f"COPY raw_comments ({', '.join(columns)}) FROM STDIN (FORMAT binary)"
    ) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)
        yield


def count_rejects(connection: Connection, read_id: int, by_file: bool) -> dict[str | None, int]:
    return mapping(
        connection,
        f"""SELECT CASE WHEN %(by_file)s THEN {_FILE_OF_REJECT} END, count(*) FROM rejects
            WHERE source_run_id = %(id)s GROUP BY 1""",
        by_file=by_file,
        id=read_id,
    )


def move_rejects(
    connection: Connection, earlier: int, read_id: int, files: list[str] | None
) -> None:
    """Those of these files, or all, are listed under the later read."""
    execute(
        connection,
        f"""UPDATE rejects SET source_run_id = %(id)s WHERE source_run_id = %(earlier)s
            AND (%(files)s::text[] IS NULL OR {_FILE_OF_REJECT} = ANY(%(files)s))""",
        id=read_id,
        earlier=earlier,
        files=files,
    )


def has_rows_to_clean(connection: Connection) -> bool:
    query = f"SELECT EXISTS ({_TO_CLEAN})"
    return bool(execute(connection, query, after=progress.position(connection, "clean")).scalar())


def to_clean(connection: Connection, batch_rows: int) -> Backlog:
    return progress.backlog(
        connection, _TO_CLEAN, progress.position(connection, "clean"), batch_rows
    )


def read(connection: Connection, span: Span) -> list[Any]:
    # Plain named tuples are quickest here, as every field of every row is read by name.
    cursor = driver(connection).cursor(row_factory=namedtuple_row, binary=True)
    return cursor.execute(
        """SELECT r.*, s.source, s.is_background, runs.started_at AS seen_at FROM raw_comments r
           JOIN source_runs s ON s.id = r.source_run_id JOIN runs ON runs.id = s.run_id
           WHERE r.id > %s AND r.id <= %s ORDER BY r.id""",
        span,
    ).fetchall()
