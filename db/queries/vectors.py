"""Stored comment vectors. They serve search; classifiers compute their own."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector
from sqlalchemy import Connection

from db.connection import array, copy_rows, execute
from db.queries import upkeep

INDEX = "comment_vectors_nearest"
# Below this, comparing with every vector is as quick as an index, and exact.
FEWEST_ROWS_FOR_AN_INDEX = 100_000


def halfvecs(vectors: NDArray[np.floating]) -> Iterator[bytes]:
    """Yields pgvector's binary form, which a binary COPY takes as if it were `bytea`."""
    return (HalfVector(row).to_binary() for row in vectors.astype(np.float16))


def from_halfvec(sent: bytes) -> NDArray[np.float16]:
    """Reads what `halfvec_send` gives."""
    vector: NDArray[np.float16] = HalfVector.from_binary(sent).to_numpy()
    return vector


def save(
    connection: Connection,
    model_id: int,
    ids: list[int],
    revisions: list[int],
    vectors: NDArray[np.floating],
) -> int:
    """Stores those that are not all zeros, and says how many they were."""
    replaced = "DELETE FROM comment_vectors WHERE comment_id = ANY(%(ids)s::bigint[])"
    execute(connection, replaced, ids=array(ids))
    kept = np.flatnonzero(vectors.any(axis=1)).tolist()
    copy_rows(
        connection,
        "comment_vectors",
        {"comment_id": "int8", "revision": "int8", "model_id": "int4", "embedding": "bytea"},
        (
            (ids[row], revisions[row], model_id, vector)
            for row, vector in zip(kept, halfvecs(vectors[kept]), strict=True)
        ),
    )
    return len(kept)


def sample(connection: Connection, size: int, seed: int) -> tuple[list[str], NDArray[np.float32]]:
    """Returns token lines and stored vectors of about this many random comments."""
    last = rough_count(connection)
    drawn = 1 + np.random.default_rng(seed).choice(last, min(last, size), replace=False)
    rows = execute(
        connection,
        """SELECT c.tokens, halfvec_send(v.embedding) FROM comment_vectors v
           JOIN comments c ON c.id = v.comment_id AND c.revision = v.revision
           WHERE v.comment_id = ANY(%(ids)s::bigint[]) AND c.id = ANY(%(ids)s::bigint[])""",
        ids=array(drawn.tolist()),
    ).all()
    vectors = [from_halfvec(stored) for _, stored in rows]
    return [tokens for tokens, _ in rows], np.array(vectors, np.float32)


def make_way_for(connection: Connection, rows_to_write: int) -> None:
    """Drops the index once half of its rows would be ones that its clusters were not made for."""
    built_at = upkeep.index_note(connection, INDEX)
    if built_at and rough_count(connection) + rows_to_write >= 1.9 * int(built_at):
        upkeep.try_to_drop_index(connection, INDEX)


def ensure_index(connection: Connection) -> None:
    rows = rough_count(connection)
    if rows < FEWEST_ROWS_FOR_AN_INDEX or upkeep.index_note(connection, INDEX) is not None:
        return
    execute(
        connection,
        f"""CREATE INDEX {INDEX} ON comment_vectors USING ivfflat (embedding halfvec_ip_ops)
            WITH (lists = {round(rows**0.5 / 2)})""",
    )
    execute(connection, f"COMMENT ON INDEX {INDEX} IS '{rows}'")


def rough_count(connection: Connection) -> int:
    """Comment ids have few gaps, so the highest will do."""
    return execute(connection, "SELECT max(comment_id) FROM comment_vectors").scalar() or 0
