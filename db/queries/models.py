"""Model versions, stored as arrays, JSON and files in chunks, and their metrics."""

import io
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, Row, exists, insert, select, update

from db.connection import copy_rows, driver, execute
from db.schema.tables import tables_with
from db.schema.tables.base import OUTLIVES_PRUNING
from db.schema.tables.models import metrics, models

KEPT_FOR_ROLLBACK = 2
_CHUNK_BYTES = 8_000_000
_LIBRARIES = ("belowline", "gensim", "numpy", "scikit-learn", "scipy")

Model = Row[Any]


def add(connection: Connection, contents: Mapping[str, Any], **columns: object) -> Model:
    """Stores a candidate. Nobody uses it until it is published."""
    versions = {library: version(library) for library in _LIBRARIES}
    columns["is_tainted"] = exists().where(
        models.c.id == columns.get("embedding_id"), models.c.is_tainted
    )
    added = insert(models).values(state="candidate", library_versions=versions, **columns)
    model = connection.execute(added.returning(models)).one()
    chunks = (
        (model.id, name, number, data[start : start + _CHUNK_BYTES])
        for name, data in zip(contents, map(_encode, contents.values()), strict=True)
        for number, start in enumerate(range(0, len(data), _CHUNK_BYTES))
    )
    types = {"model_id": "int4", "name": "text", "number": "int4", "data": "bytea"}
    copy_rows(connection, "model_chunks", types, chunks)
    return model


def load(connection: Connection, model_id: int, part: str = "") -> dict[str, Any]:
    """Returns the contents whose names start with `part`, without that start."""
    chunks = driver(connection).execute(
        """SELECT name, data FROM model_chunks WHERE model_id = %s AND starts_with(name, %s)
           ORDER BY name, number""",
        [model_id, part],
        binary=True,
    )
    return {
        name.removeprefix(part): _decode(name, b"".join(data for _, data in rows))
        for name, rows in groupby(chunks, key=lambda row: row[0])
    }


def _encode(value: Any) -> memoryview:
    if isinstance(value, bytes):
        return memoryview(value)
    if not isinstance(value, np.ndarray):
        return memoryview(orjson.dumps(value))
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return file.getbuffer()


def _decode(name: str, data: bytes) -> Any:
    if "." in name:  # Only files have a suffix.
        return data
    is_array = data.startswith(np.lib.format.MAGIC_PREFIX)
    return np.load(io.BytesIO(data), allow_pickle=False) if is_array else orjson.loads(data)


def get(connection: Connection, model_id: int) -> Model:
    return connection.execute(select(models).where(models.c.id == model_id)).one()


def latest(connection: Connection, kind: str, subject: str, *states: str) -> Model | None:
    return connection.execute(
        select(models)
        .where(models.c.kind == kind, models.c.subject == subject, models.c.state.in_(states))
        .order_by(models.c.id.desc())
        .limit(1)
    ).first()


def current_id(connection: Connection, kind: str) -> int | None:
    """This is for the kinds that have one subject, which are all but classifiers."""
    is_current = (models.c.kind == kind) & (models.c.state == "current")
    return connection.execute(select(models.c.id).where(is_current)).scalar()


def tainted(connection: Connection, kind: str | None = None) -> list[int]:
    """Returns the current models that may have learned from comments which are erased now."""
    query = """SELECT id FROM models
               WHERE kind = coalesce(%(kind)s, kind) AND state = 'current' AND is_tainted"""
    return list(execute(connection, query, kind=kind).scalars())


def is_tainted(connection: Connection, kind: str | None = None) -> bool:
    return bool(tainted(connection, kind))


def retire_tainted(connection: Connection, kind: str) -> bool:
    """Retires those that have no successor for want of data, and says whether there were any."""
    for model_id in (ids := tainted(connection, kind)):
        set_state(connection, model_id, "retired")
        prune(connection)
    return bool(ids)


def set_state(connection: Connection, model_id: int, state: str) -> None:
    connection.execute(update(models).where(models.c.id == model_id).values(state=state))


def publish(connection: Connection, model: Model) -> None:
    """Makes the switch. At the commit, readers get this model and its predictions together."""
    if current := latest(connection, model.kind, model.subject, "current"):
        set_state(connection, current.id, "retired")
    set_state(connection, model.id, "current")


def prune(connection: Connection) -> None:
    """Frees the weights and predictions of versions that nothing uses. Their record stays."""
    unused = execute(
        connection,
        f"""WITH used AS (
               SELECT id, embedding_id, encoder_id FROM (
                   SELECT *, rank() OVER (PARTITION BY kind, subject, state ORDER BY id DESC)
                   FROM models
               ) AS ranked
               WHERE state IN ('current', 'candidate')
                  OR id IN (SELECT pinned_model_id FROM classifiers)
                  OR (kind = 'classifier' AND state = 'retired' AND rank <= {KEPT_FOR_ROLLBACK}
                      AND NOT is_tainted)
           )
           DELETE FROM model_chunks
           WHERE NOT EXISTS (SELECT FROM used WHERE model_id IN (id, embedding_id, encoder_id))
           RETURNING model_id""",
    )
    # A classifier needs its embedding's projection, but not what further training would.
    execute(
        connection,
        """DELETE FROM model_chunks USING models
           WHERE id = model_id AND state = 'retired' AND starts_with(name, 'learned/')""",
    )
    for model_id in set(unused.scalars()):
        for table in tables_with("model_id", unless=OUTLIVES_PRUNING):
            execute(connection, f"DELETE FROM {table} WHERE model_id = %(id)s", id=model_id)


def with_weights(connection: Connection, classifier: str) -> list[int]:
    """Returns the versions that have been current and can be again, oldest first."""
    ids = """SELECT id FROM models WHERE kind = 'classifier' AND subject = %(name)s
             AND state IN ('current', 'retired')
             AND EXISTS (SELECT FROM model_chunks WHERE model_id = id) ORDER BY id"""
    return list(execute(connection, ids, name=classifier).scalars())


def add_metrics(
    connection: Connection, run_id: int, model_id: int, rows: Iterable[Mapping[str, object]]
) -> None:
    if values := [{"run_id": run_id, "model_id": model_id, **row} for row in rows]:
        connection.execute(insert(metrics), values)


def drop_held_out_scores(connection: Connection, model_id: int) -> None:
    """Drops those of the whole model, before it is measured on more labels."""
    execute(
        connection,
        """DELETE FROM metrics WHERE model_id = %(id)s AND member IS NULL
           AND split IN ('validation', 'test', 'test_newest')""",
        id=model_id,
    )


def headline(connection: Connection, model_id: int) -> Sequence[Any]:
    query = """SELECT * FROM public.metrics
               WHERE model_id = %(id)s AND is_headline AND member IS NULL"""
    return execute(connection, query, id=model_id).all()


def measured_splits(connection: Connection, model_id: int) -> set[str]:
    query = "SELECT DISTINCT split FROM metrics WHERE model_id = %(id)s AND name = 'accuracy'"
    return set(execute(connection, query, id=model_id).scalars())
