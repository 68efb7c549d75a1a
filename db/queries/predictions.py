"""Writes predictions. Users see a model's only once it is the current one."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.connection import array, copy_rows, driver, execute
from db.queries import progress
from db.queries.progress import Backlog, Span


class Prediction(NamedTuple):
    label: str | None
    probability: float | None
    is_accepted: bool
    reason: str | None
    score: float | None = None
    probabilities: list[float] | None = None


# This has a comment's id, its revision, its prediction and its text features.
Scored = tuple[int, int, Prediction, bytes | None]

_TYPES = {
    "label": "text",
    "probability": "float8",
    "is_accepted": "bool",
    "reason": "text",
    "score": "float8",
    "probabilities": "float4[]",
    "text_features": "bytea",
}


def unscored(connection: Connection, model_id: int, span: Span) -> Sequence[Any]:
    return execute(
        connection,
        """SELECT id, revision, tokens FROM comments c
           WHERE revision > %(after)s AND revision <= %(until)s AND revision IS DISTINCT FROM
               (SELECT revision FROM predictions
                   WHERE model_id = %(model_id)s AND comment_id = c.id)""",
        model_id=model_id,
        **span._asdict(),
    ).all()


def threads_past(connection: Connection, step: str, batch_rows: int) -> Backlog:
    """Finds the threads with new or edited comments, each at its last such comment."""
    threads = """SELECT max(revision), count(*) * 1000 FROM comments WHERE revision > %(after)s
                 GROUP BY coalesce(thread_id, -id)"""
    return progress.backlog(connection, threads, progress.position(connection, step), batch_rows)


def of_changed_threads(connection: Connection, model_id: int, span: Span) -> list[Any]:
    """Returns the threads whose last change lies in the span, ordered as by `texts.of_threads`.

    Each comment comes with what is stored for its present text, or else with its tokens.
    """
    query = """
        WITH touched AS MATERIALIZED (
            SELECT DISTINCT coalesce(thread_id, -id) AS thread FROM comments
            WHERE revision > %(after)s AND revision <= %(until)s
        )
        SELECT c.id, c.revision,
               CASE WHEN text_features IS NULL OR tokens IS NULL THEN tokens ELSE '' END,
               thread, key, parent_key, seconds, text_features, is_out_of_fold, label, probability
        FROM touched, LATERAL (
            SELECT *, max(revision) OVER () AS last, date_part('epoch', created_at) AS seconds
            FROM (SELECT * FROM comments WHERE thread_id = thread
                  UNION ALL SELECT * FROM comments WHERE id = -thread) AS in_thread
        ) AS c LEFT JOIN LATERAL (
            SELECT * FROM predictions
            WHERE (model_id, comment_id) = (%(id)s, c.id) AND revision = c.revision OFFSET 0
        ) AS p ON true WHERE last <= %(until)s ORDER BY thread, seconds, c.id"""
    values = {"id": model_id, **span._asdict()}
    return driver(connection).execute(query, values, binary=True).fetchall()


def save(connection: Connection, model_id: int, rows: Sequence[Scored]) -> None:
    old = "DELETE FROM predictions WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::bigint[])"
    execute(connection, old, id=model_id, ids=array(row[0] for row in rows))
    types = {"model_id": "int4", "comment_id": "int8", "revision": "int8"} | _TYPES
    values = ((model_id, id_, revision, *rest, features) for id_, revision, rest, features in rows)
    copy_rows(connection, "predictions", types, values)


def save_out_of_fold(
    connection: Connection,
    model_id: int,
    rows: Iterable[tuple[int, Prediction, bytes | None]],
    copies: bool,
    splits: list[str],
) -> None:
    """With `copies`, the comments of these splits that have the same words get the same."""
    columns = ", ".join(f"{name} {kind}" for name, kind in _TYPES.items())
    execute(connection, f"CREATE TEMP TABLE held (id bigint, {columns}) ON COMMIT DROP")
    values = ((id_, *prediction, features) for id_, prediction, features in rows)
    copy_rows(connection, "held", {"id": "int8"} | _TYPES, values)
    execute(connection, "ANALYZE held")
    names = ", ".join(_TYPES)
    alike = "JOIN comments c USING (id) JOIN comments same USING (group_key)"
    execute(
        connection,
        f"""INSERT INTO predictions (model_id, comment_id, revision, is_out_of_fold, {names})
            SELECT %(model_id)s, same.id, same.revision, true, {names}
            FROM held {alike if copies else "JOIN comments same USING (id)"}
            WHERE same.split = ANY(%(splits)s) ORDER BY 2""",
        model_id=model_id,
        splits=splits,
    )


def count(connection: Connection, model_id: int) -> int:
    query = "SELECT count(*) FROM predictions WHERE model_id = %(id)s"
    return int(execute(connection, query, id=model_id).scalar_one())
