"""The hashes by which erased comments and authors are known when they come again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute
from db.keys import place_mark, signature_mark, text_mark

# A mark is about this if its comment was past the retention period.
EXPIRED = "age"
# These outrank the other reasons, and `--allow-again` does not lift them.
ON_REQUEST = ["author", "comment"]
_ROWS_AT_ONCE = 20_000
_COLUMNS = {"mark": "bytea", "numbering": "int8", "written_on": "date"}


class Mark(NamedTuple):
    about: str
    numbering: int
    written_on: date | None


def remember(
    connection: Connection,
    about: str,
    other_marks: Iterable[bytes],
    is_placeholder: Callable[[str], bool],
) -> None:
    """Marks the comments in the table `gone` by their ids, and by their authors and texts.

    A placeholder says nothing: everyone's deleted comments have that text.
    """
    execute(connection, "CREATE TEMP TABLE marks (mark bytea, numbering int8, written_on date)")
    copy_rows(connection, "marks", _COLUMNS, ((mark, 0, None) for mark in other_marks))
    rows = """SELECT author, thread_external_id, text, ids.*,
                     CASE WHEN author IS NOT NULL AND date_precision = 'second'
                          THEN content_hash END,
                     CASE WHEN NOT is_date_relative THEN date(created_at AT TIME ZONE 'UTC') END
              FROM raw_comments r, LATERAL (
                  SELECT r.key, r.numbering
                  UNION SELECT id_key, numbering FROM aliases a WHERE a.comment_id = r.comment_id
              ) AS ids WHERE r.key IN (SELECT key FROM gone)"""
    with driver(connection).cursor("erased") as cursor:
        cursor.execute(rows)
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            marks = []
            for author, thread, text, id_key, numbering, signature, day in batch:
                marks += [(signature_mark(signature), 0, day)] if signature else []
                marks += [(mark, numbering, day) for mark in {id_key, place_mark(id_key, author)}]
                if text and not is_placeholder(text):
                    marks.append((text_mark(author, thread, text), 0, day))
            copy_rows(connection, "marks", _COLUMNS, marks)
    execute(
        connection,
        """INSERT INTO forgotten AS f (mark, numbering, written_on, about)
           SELECT mark, numbering, max(written_on), %(about)s FROM marks GROUP BY 1, 2
           ON CONFLICT (mark, numbering) DO UPDATE SET
               written_on = greatest(f.written_on, excluded.written_on),
               about = CASE WHEN f.about = ANY(%(on_request)s) THEN f.about
                            ELSE excluded.about END""",
        about=about,
        on_request=ON_REQUEST,
    )
    execute(connection, "DROP TABLE marks")


def add(connection: Connection, marks: Mapping[bytes, Mark]) -> None:
    driver(connection).cursor().executemany(
        f"""INSERT INTO forgotten (mark, {", ".join(Mark._fields)}) VALUES (%s, %s, %s, %s)
            ON CONFLICT DO NOTHING""",
        [(mark, *details) for mark, details in marks.items()],
    )


def lift(connection: Connection, about: str) -> int:
    return execute(
        connection, "DELETE FROM forgotten WHERE about = %(about)s", about=about
    ).rowcount


def among(connection: Connection, marks: list[bytes]) -> dict[bytes, list[Mark]]:
    """Returns those of the marks that are on record."""
    query = f"SELECT mark, {', '.join(Mark._fields)} FROM forgotten WHERE mark = ANY(%b::bytea[])"
    found = defaultdict(list)
    for mark, *rest in driver(connection).execute(query, [marks], binary=True):
        found[mark].append(Mark(*rest))
    return dict(found)


def has_any(connection: Connection) -> bool:
    return bool(execute(connection, "SELECT EXISTS (SELECT FROM forgotten)").scalar())
