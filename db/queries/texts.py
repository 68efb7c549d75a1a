"""Reads texts for the models. What may be learned from is decided by the views that these use."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, driver, execute, mapping
from db.queries.progress import Span

Ids = NDArray[np.int64]


def in_span(connection: Connection, span: Span) -> tuple[list[int], list[int], list[str]]:
    """Ids, revisions and token lines."""
    rows = (
        driver(connection)
        .execute(
            """SELECT id, revision, coalesce(tokens, '') FROM comments
           WHERE revision > %s AND revision <= %s ORDER BY revision""",
            span,
        )
        .fetchall()
    )
    return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]


def token_lines(connection: Connection, ids: Iterable[int]) -> list[str]:
    """In the order of `ids`."""
    ids = list(map(int, ids))
    query = """SELECT * FROM (SELECT id, tokens FROM comments
                              UNION ALL SELECT id, tokens FROM background_texts) AS texts
               WHERE id = ANY(%(ids)s::bigint[])"""
    found = mapping(connection, query, ids=array(sorted(ids)))
    return [found[comment_id] for comment_id in ids]


def training_ids(connection: Connection, after: int) -> Ids:
    """The texts for embeddings that are new or edited since revision `after`."""
    query = "SELECT array_agg(id ORDER BY id) FROM embedding_texts WHERE revision > %(after)s"
    return np.array(execute(connection, query, after=after).scalar() or [], np.int64)


def sample_training_ids(connection: Connection, until: int, size: int, seed: int) -> Ids:
    """Drawn at random from those up to revision `until`, at a cost that only `size` sets."""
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


def training_counts_by_outlet(connection: Connection, after: int) -> dict[str, int]:
    query = "SELECT outlet, count(*) FROM training_comments WHERE revision > %(after)s GROUP BY 1"
    return mapping(connection, query, after=after)


def outlet_examples(connection: Connection, split: str, outlets: list[str]) -> tuple[Ids, Ids, Ids]:
    """Comment ids, places in `outlets`, and threads. A comment without a thread is its own."""
    view = "training_comments" if split == "train" else "held_out_comments"
    columns = execute(
        connection,
        f"""SELECT array_agg(id), array_agg(array_position(%(outlets)s, outlet) - 1),
                   array_agg(coalesce(thread_id, -id))
            FROM {view} WHERE outlet = ANY(%(outlets)s) AND split = %(split)s""",
        outlets=outlets,
        split=split,
    ).one()
    ids, labels, threads = (np.array(column or [], np.int64) for column in columns)
    order = np.argsort(ids)
    return ids[order], labels[order], threads[order]
