"""Reads texts for the models. What may be learned from is decided by the views that these use."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, driver, execute, mapping
from db.queries.progress import Span

Ids = NDArray[np.int64]


def in_span(connection: Connection, span: Span) -> tuple[list[int], list[int], list[str]]:
    """Returns ids, revisions and token lines."""
    query = """SELECT id, revision, coalesce(tokens, '') FROM comments
               WHERE revision > %s AND revision <= %s ORDER BY revision"""
    rows = driver(connection).execute(query, span).fetchall()
    return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]


def token_lines(connection: Connection, ids: Iterable[int]) -> list[str]:
    """Returns them in the order of `ids`."""
    ids = list(map(int, ids))
    query = """SELECT * FROM (SELECT id, tokens FROM comments
                              UNION ALL SELECT id, tokens FROM background_texts) AS texts
               WHERE id = ANY(%(ids)s::bigint[])"""
    found = mapping(connection, query, ids=array(sorted(ids)))
    return [found[comment_id] for comment_id in ids]


def training_ids(connection: Connection, after: int) -> Ids:
    """Returns the texts for embeddings that are new or edited since revision `after`."""
    query = "SELECT array_agg(id ORDER BY id) FROM embedding_texts WHERE revision > %(after)s"
    return np.array(execute(connection, query, after=after).scalar() or [], np.int64)


def sample_training_ids(connection: Connection, until: int, size: int, seed: int) -> Ids:
    """Draws at random from those up to revision `until`, at a cost that only `size` sets."""
    last = execute(connection, "SELECT last_value FROM comment_ids").scalar() or 0
    drawn = 1 + np.random.default_rng(seed).choice(last, min(last, 3 * size), replace=False)
    found = execute(
        connection,
        """SELECT id FROM embedding_texts
           WHERE id = ANY(%(ids)s::bigint[]) AND revision + 0 <= %(until)s""",
        ids=array(np.sort(drawn).tolist()),
        until=until,
    )
    return np.array(drawn[np.isin(drawn, found.scalars().all())][:size])


def titles(connection: Connection, ids: Iterable[int]) -> list[str]:
    """Returns the titles of the comments' threads, in the order of `ids`."""
    ids = list(map(int, ids))
    query = """SELECT c.id, t.title FROM comments c JOIN threads t ON t.id = c.thread_id
               WHERE c.id = ANY(%(ids)s::bigint[]) AND t.title IS NOT NULL"""
    found = mapping(connection, query, ids=array(sorted(ids)))
    return [found.get(comment_id, "") for comment_id in ids]


def of_threads(connection: Connection, threads: Iterable[int], only_training: bool) -> list[Any]:
    """Returns whole threads, each in order of time. A negative thread is that one comment.

    Rows of id, tokens, thread, key, parent's key and seconds.
    """
    columns = """c.id, CASE WHEN deleted_at IS NULL OR NOT %(training)s THEN tokens END,
                 thread, key, parent_key, date_part('epoch', created_at) AS seconds"""
    return (
        driver(connection)
        .execute(
            f"""SELECT {columns}
                FROM unnest(%(threads)s::bigint[]) WITH ORDINALITY AS w (thread, n),
                LATERAL (SELECT * FROM comments WHERE thread_id = thread
                         UNION ALL SELECT * FROM comments WHERE id = -thread) AS c
                WHERE split = 'train' OR NOT %(training)s ORDER BY n, seconds, c.id""",
            {"threads": array(threads), "training": only_training},
            binary=True,
        )
        .fetchall()
    )


def sample_with_titles(connection: Connection, count: int) -> list[Any]:
    """Returns token lines and their threads' titles. The sample is the same each time."""
    query = """SELECT tokens, t.title FROM (
                   SELECT tokens, thread_id FROM comments
                   WHERE tokens <> '' AND duplicate_of IS NULL AND deleted_at IS NULL
                     AND id = ANY(ARRAY(
                         SELECT generate_series(min(id), max(id),
                                                1 + (max(id) - min(id)) / (20 * %(count)s))
                         FROM comments))
                   ORDER BY hashint8(id) LIMIT %(count)s
               ) AS c LEFT JOIN threads t ON t.id = thread_id"""
    return list(execute(connection, query, count=count))
