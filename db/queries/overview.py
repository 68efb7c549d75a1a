"""The state of a project, for `status` and for a run's summary."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from db.connection import execute
from db.queries.answers import DERIVED
from db.schema.views.shares import MONTHLY


def headline_scores(connection: Connection) -> Sequence[Any]:
    return execute(
        connection,
        """SELECT * FROM public.metrics WHERE is_current AND member IS NULL AND is_headline
           AND name IN ('accuracy', 'balanced_accuracy', 'accepted_precision', 'accepted_recall')
           AND value IS NOT NULL ORDER BY subject, name""",
    ).all()


def collapses(connection: Connection) -> Sequence[Any]:
    """Returns each classifier's latest clear fall on new labels in the last week."""
    query = """
        SELECT DISTINCT ON (subject) subject, s.run_id, n, -value AS fall
        FROM metrics s JOIN models m ON m.id = model_id JOIN runs r ON r.id = s.run_id
        WHERE name = 'balanced_accuracy_change' AND high < 0 AND value <= -0.05
          AND started_at > now() - interval '7 days' AND subject IN (SELECT name FROM classifiers)
        ORDER BY subject, s.run_id DESC"""
    return execute(connection, query).all()


def with_chosen_labels(connection: Connection) -> list[str]:
    """Returns the classifiers whose labels mostly count as random, and plainly are not."""
    query = f"""SELECT subject FROM {MONTHLY} WHERE subject <> ALL(%(derived)s) GROUP BY 1
                HAVING sum(labelled * is_withheld::int) * 2 > sum(labelled) ORDER BY 1"""
    return list(execute(connection, query, derived=list(DERIVED)).scalars())


def last_source_runs(connection: Connection, sources: list[str]) -> Sequence[Any]:
    return execute(
        connection,
        """SELECT last.* FROM unnest(%(sources)s::text[]) AS name,
           LATERAL (SELECT * FROM source_runs WHERE source = name ORDER BY id DESC LIMIT 1)
               AS last""",
        sources=sources,
    ).all()


def stuck_stages(connection: Connection) -> Sequence[Any]:
    """Returns the stages that failed, or lacked something, when they last ran."""
    # That scoring alone has worked says nothing about the night's fitting. Curves are drawn on
    # request, so their failure matters only until the next run.
    query = """SELECT * FROM (
                   SELECT DISTINCT ON (stage) s.* FROM run_stages s JOIN runs r ON r.id = run_id
                   WHERE ((flow, stage) <> ('follow', 'classify') AND stage <> 'curves')
                      OR (s.status = 'failed' AND run_id = (SELECT max(id) FROM runs))
                   ORDER BY stage, run_id DESC
               ) AS last WHERE status IN ('failed', 'skipped') AND NOT is_idle
               ORDER BY started_at"""
    return execute(connection, query).all()


def last_runs(connection: Connection, count: int) -> Sequence[Any]:
    """A run that says it is running while nobody holds the lock was killed."""
    return execute(
        connection,
        """SELECT id, flow, CASE WHEN status = 'running' AND NOT EXISTS (
                      SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
                      WHERE locktype = 'advisory' AND datname = current_database()
                  ) THEN 'interrupted' ELSE status END AS status,
                  started_at, round(extract(epoch FROM finished_at - started_at))::int AS seconds
           FROM runs WHERE flow <> 'follow' ORDER BY id DESC LIMIT %(count)s""",
        count=count,
    ).all()


def current_models(connection: Connection) -> Sequence[Any]:
    return execute(
        connection,
        """SELECT id, kind, subject, created_at, rows_trained FROM models
           WHERE state = 'current' ORDER BY id""",
    ).all()


def comment_counts(connection: Connection) -> Any:
    return execute(
        connection,
        "SELECT (SELECT count(*) FROM comments) AS comments, (SELECT count(*) "
        "FROM outlets) AS outlets",
    ).one()
