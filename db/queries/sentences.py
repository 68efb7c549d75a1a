"""The sentence encoder's vectors. They are slow to make, so each comment's are kept."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, copy_rows, driver, execute
from db.queries.vectors import from_halfvec, halfvecs


def save(
    connection: Connection,
    model_id: int,
    ids: Sequence[int],
    revisions: Sequence[int],
    embeddings: NDArray[np.floating],
    features: NDArray[np.floating],
) -> None:
    replaced = "DELETE FROM sentence_vectors WHERE comment_id = ANY(%(ids)s::bigint[])"
    execute(connection, replaced, ids=array(ids))
    columns = {"model_id": "int4", "comment_id": "int8", "revision": "int8"}
    rows = zip(ids, revisions, halfvecs(embeddings), halfvecs(features), strict=True)
    copy_rows(
        connection,
        "sentence_vectors",
        columns | {"embedding": "bytea", "features": "bytea"},
        ((model_id, *row) for row in rows),
    )


def features(connection: Connection, model_id: int, ids: Iterable[int]) -> NDArray[Any] | None:
    """Returns them in the order of `ids`, or None if any is missing. An empty text has zeros."""
    query = """SELECT halfvec_send(features), coalesce(tokens, '') = ''
               FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (id, n)
               JOIN comments c USING (id) LEFT JOIN sentence_vectors v
                   ON (comment_id, v.revision, model_id) = (c.id, c.revision, %s) ORDER BY n"""
    cursor = driver(connection).execute(query, [array(map(int, ids)), model_id], binary=True)
    rows = cursor.fetchall()
    first = next((vector for vector, _ in rows if vector), None)
    if not first or not all(vector or is_empty for vector, is_empty in rows):
        return None
    zeros = np.zeros_like(from_halfvec(first))
    return np.array([from_halfvec(vector) if vector else zeros for vector, _ in rows])
