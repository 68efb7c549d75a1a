"""Stored comment vectors. They serve search; classifiers compute their own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, driver, execute

_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


def save(
    connection: Connection,
    model_id: int,
    ids: list[int],
    revisions: list[int],
    vectors: NDArray[np.floating],
) -> int:
    """Stores those that are not all zeros, and says how many they were."""
    execute(
        connection,
        "DELETE FROM comment_vectors WHERE comment_id = ANY(%(ids)s::bigint[])",
        ids=array(ids),
    )
    dimensions = vectors.shape[1]
    # Rows of a binary COPY have one size here, so NumPy can lay them all out at once.
    fields: dict[str, tuple[Any, Any]] = {
        "comment_id": (">i8", ids),
        "revision": (">i8", revisions),
        "model_id": (">i4", model_id),
        "embedding": ([("dimensions", ">i2"), ("unused", ">i2"), ("values", ">f2", dimensions)], 0),
    }
    layout = [(name, [("size", ">i4"), ("value", kind)]) for name, (kind, _) in fields.items()]
    rows = np.zeros(len(ids), [("fields", ">i2"), *layout])
    rows["fields"] = len(fields)
    for name, (kind, value) in fields.items():
        rows[name]["size"], rows[name]["value"] = np.dtype(kind).itemsize, value
    rows["embedding"]["value"]["dimensions"] = dimensions
    rows["embedding"]["value"]["values"] = vectors
    rows = rows[vectors.any(axis=1)]
    statement = f"COPY comment_vectors ({', '.join(fields)}) FROM STDIN (FORMAT binary)"
    with driver(connection).cursor().copy(statement) as copy:
        copy.write(_COPY_HEADER + rows.tobytes() + _COPY_TRAILER)
    return len(rows)


def sample(connection: Connection, size: int, seed: int) -> tuple[list[str], NDArray[np.float32]]:
    """Token lines and stored vectors of about this many random comments."""
    last = execute(connection, "SELECT max(comment_id) FROM comment_vectors").scalar() or 0
    drawn = 1 + np.random.default_rng(seed).choice(last, min(last, size), replace=False)
    rows = execute(
        connection,
        """SELECT c.tokens, halfvec_send(v.embedding) FROM comment_vectors v
           JOIN comments c ON c.id = v.comment_id AND c.revision = v.revision
           WHERE v.comment_id = ANY(%(ids)s::bigint[])""",
        ids=array(drawn.tolist()),
    ).all()
    vectors = [np.frombuffer(stored, ">f2", offset=4) for _, stored in rows]
    return [tokens for tokens, _ in rows], np.array(vectors, np.float32)
