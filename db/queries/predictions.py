"""Writes predictions. Users see a model's only once it is the current one."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.connection import array, copy_rows, execute, mapping
from db.queries import progress
from db.queries.progress import Backlog, Span


class Prediction(NamedTuple):
    label: str | None
    probability: float | None
    is_accepted: bool
    reason: str | None


Scored = tuple[int, int, Prediction]  # With the comment's id and revision.

_TYPES = dict(zip(Prediction._fields, ["text", "float8", "bool", "text"], strict=True))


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
    """The threads with new or edited comments, each at its last such comment."""
    threads = """SELECT max(revision), count(*) * 1000 FROM comments WHERE revision > %(after)s
                 GROUP BY coalesce(thread_id, -id)"""
    return progress.backlog(connection, threads, progress.position(connection, step), batch_rows)


def unscored_threads(connection: Connection, model_id: int, span: Span) -> list[int]:
    """Those whose last change lies in the span. A lone comment counts as minus its id."""
    found = execute(
        connection,
        """SELECT thread FROM (
               SELECT DISTINCT coalesce(thread_id, -id) AS thread FROM comments c
               WHERE revision > %(after)s AND revision <= %(until)s
           ) AS touched, LATERAL (
               SELECT max(c.revision) AS last, bool_or(c.revision IS DISTINCT FROM (
                   SELECT revision FROM predictions WHERE model_id = %(id)s AND comment_id = c.id
               )) AS is_unscored FROM comments c WHERE thread_id = thread
           ) AS its WHERE thread < 0 OR (last <= %(until)s AND is_unscored)""",
        id=model_id,
        **span._asdict(),
    )
    return list(found.scalars())


def out_of_fold(connection: Connection, model_id: int, ids: Iterable[int]) -> dict[int, int]:
    """Those of the comments that the model has learned from, with the revision that it saw."""
    query = """SELECT comment_id, revision FROM predictions
               WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::bigint[]) AND is_out_of_fold"""
    return mapping(connection, query, id=model_id, ids=array(ids))


def save(connection: Connection, model_id: int, rows: Sequence[Scored]) -> None:
    execute(
        connection,
        "DELETE FROM predictions WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::bigint[])",
        id=model_id,
        ids=array(row[0] for row in rows),
    )
    copy_rows(
        connection,
        "predictions",
        {"model_id": "int4", "comment_id": "int8", "revision": "int8"} | _TYPES,
        ((model_id, comment_id, revision, *said) for comment_id, revision, said in rows),
    )


def save_out_of_fold(
    connection: Connection, model_id: int, rows: Iterable[tuple[int, Prediction]], copies: bool
) -> None:
    """With `copies`, training comments with the same words get the same."""
    columns = ", ".join(f"{name} {kind}" for name, kind in _TYPES.items())
    execute(connection, f"CREATE TEMP TABLE held (id bigint, {columns}) ON COMMIT DROP")
    copy_rows(connection, "held", {"id": "int8"} | _TYPES, ((id_, *said) for id_, said in rows))
    execute(connection, "ANALYZE held")
    alike = "JOIN comments c USING (id) JOIN comments same USING (group_key)"
    execute(
        connection,
        f"""INSERT INTO predictions
            SELECT %(model_id)s, same.id, same.revision, {", ".join(_TYPES)}, true
            FROM held {alike if copies else "JOIN comments same USING (id)"}
            WHERE same.split = 'train' ORDER BY 2""",
        model_id=model_id,
    )


def count(connection: Connection, model_id: int) -> int:
    query = "SELECT count(*) FROM predictions WHERE model_id = %(id)s"
    return int(execute(connection, query, id=model_id).scalar_one())
