"""Writes predictions. Users see a model's only once it is the current one."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.connection import array, copy_rows, execute
from db.queries.progress import Span


class Prediction(NamedTuple):
    label: str | None
    probability: float | None
    is_accepted: bool
    reason: str | None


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


def save(
    connection: Connection, model_id: int, rows: Sequence[tuple[int, int, Prediction]]
) -> None:
    """Rows of comment id, revision and prediction."""
    execute(
        connection,
        "DELETE FROM predictions WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::bigint[])",
        id=model_id,
        ids=array(row[0] for row in rows),
    )
    copy_rows(
        connection,
        "predictions",
        ["model_id", "comment_id", "revision", *Prediction._fields],
        (
            (model_id, comment_id, revision, *prediction)
            for comment_id, revision, prediction in rows
        ),
    )


def save_out_of_fold(
    connection: Connection, model_id: int, rows: Iterable[tuple[int, str, float]]
) -> None:
    """Rows of comment id, label and probability. Duplicates in training get the same."""
    execute(connection, "CREATE TEMP TABLE held (id bigint, label text, p float8) ON COMMIT DROP")
    copy_rows(connection, "held", ["id", "label", "p"], rows)
    execute(connection, "ANALYZE held")
    execute(
        connection,
        """INSERT INTO predictions
           SELECT %(model_id)s, same.id, same.revision, label, p, true, NULL, true
           FROM held JOIN comments c USING (id) JOIN comments same USING (group_key)
           WHERE same.split = 'train' ORDER BY 2""",
        model_id=model_id,
    )
