"""Word vectors, and how often each outlet uses each word."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute
from db.queries.progress import Span
from db.queries.vectors import from_halfvec, halfvecs

# This says how many times each word occurs, by outlet.
Usage = Mapping[str, Mapping[str, int]]


def replace_vectors(
    connection: Connection,
    table: str,
    keys: Sequence[str],
    counts: Sequence[int],
    vectors: NDArray[np.floating],
) -> None:
    """This deletes the old ones, because TRUNCATE would wait for every reader."""
    execute(connection, f"DELETE FROM {table}")
    rows = zip(keys, counts, halfvecs(vectors), strict=True)
    copy_rows(connection, table, {"word": "text", "count": "int8", "embedding": "bytea"}, rows)


def lines_by_outlet(connection: Connection, span: Span) -> list[tuple[str, str]]:
    """Returns the outlet and token line of each comment."""
    query = """SELECT outlet, tokens FROM comments
               WHERE revision > %s AND revision <= %s AND tokens <> ''"""
    return driver(connection).execute(query, span).fetchall()


def take_replaced_lines(connection: Connection) -> list[tuple[str, str]]:
    """Returns the outlet and token line of each text that was counted and has been edited since."""
    return driver(connection).execute("DELETE FROM words_to_uncount RETURNING *").fetchall()


def add_usage(connection: Connection, usage: Usage) -> None:
    """A negative count takes away."""
    execute(connection, "CREATE TEMP TABLE counted (LIKE word_counts)")
    rows = ((word, outlet, n) for outlet, counts in usage.items() for word, n in counts.items())
    copy_rows(connection, "counted", ["word", "outlet", "count"], rows)
    execute(
        connection,
        """INSERT INTO word_counts AS stored SELECT * FROM counted ORDER BY word, outlet
           ON CONFLICT (word, outlet) DO UPDATE SET count = stored.count + excluded.count""",
    )
    execute(
        connection,
        """DELETE FROM word_counts w USING counted c
           WHERE c.count < 0 AND (w.word, w.outlet) = (c.word, c.outlet) AND w.count = 0""",
    )
    execute(connection, "DROP TABLE counted")
    driver(connection).cursor().executemany(
        "UPDATE outlets SET words = words + %s WHERE name = %s",
        [(sum(counts.values()), outlet) for outlet, counts in usage.items()],
    )


def vectors(connection: Connection) -> tuple[list[str], NDArray[np.float32]] | None:
    query = "SELECT word, halfvec_send(embedding) FROM word_vectors ORDER BY count DESC, word"
    rows = driver(connection).execute(query, binary=True).fetchall()
    if not rows:
        return None
    stored = np.array([from_halfvec(vector) for _, vector in rows], np.float32)
    return [word for word, _ in rows], stored
