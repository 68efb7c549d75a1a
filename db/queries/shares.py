"""Stores the strata that give random labels their chances, and the sums behind `prevalence`."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute
from db.schema.shares.random_labels import IS_COUNTED, MONTH
from db.schema.shares.sums import COLUMNS

# A month is written as text here, because undated comments have the month -infinity.
Months = list[str] | None  # None stands for all.
_BLOCKS = 200
_IS_IN_MONTHS = "(%(months)s::date[] IS NULL OR {} = ANY(%(months)s::date[]))".format


def cells(connection: Connection, classifier: str, months: Months) -> Sequence[Any]:
    """Counts comments and random labels by outlet, month and block of ids, in that order.

    Comments from later runs than any with a random label had no chance, and are left out.
    """
    query = f"""
        WITH given AS MATERIALIZED (
            SELECT comment_id, chance FROM answers
            WHERE classifier = %(name)s AND is_random_sample)
        SELECT outlet, month::text, block, comments, labelled, usual_weight, first_id, last_id
        FROM (
            SELECT outlet, {MONTH} AS month,
                   c.id / (SELECT max(id) / {_BLOCKS} + 1 FROM comments) AS block,
                   count(*) AS comments, count(comment_id) AS labelled,
                   avg(1 / chance) AS usual_weight, min(c.id) AS first_id, max(c.id) AS last_id
            FROM comments c LEFT JOIN given ON comment_id = c.id
            WHERE {IS_COUNTED} AND {_IS_IN_MONTHS(MONTH)}
              AND first_seen_at <= (SELECT first_seen_at FROM comments
                                    WHERE id = (SELECT max(comment_id) FROM given))
            GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
        ) AS counted"""
    return execute(connection, query, name=classifier, months=months).all()


def replace_strata(
    connection: Connection, classifier: str, months: Months, rows: Iterable[Sequence[Any]]
) -> None:
    stale = f"DELETE FROM strata WHERE classifier = %(name)s AND {_IS_IN_MONTHS('month')}"
    execute(connection, stale, name=classifier, months=months)
    columns = ["classifier", "outlet", "month", "first_id", "last_id", "weight", "scale"]
    copy_rows(connection, "strata", columns, ((classifier, *row) for row in rows))
    execute(connection, "ANALYZE strata")


def changed_months(connection: Connection, model_id: int) -> list[str]:
    """Returns the months whose comments have changed since the sums were stored."""
    query = f"""SELECT DISTINCT month::text FROM (
                    SELECT outlet, {MONTH} AS month, count(*) AS n, sum(revision) AS revisions
                    FROM comments c WHERE {IS_COUNTED} GROUP BY 1, 2
                ) AS now FULL JOIN (SELECT * FROM share_sums WHERE model_id = %(id)s) AS stored
                    USING (outlet, month)
                WHERE (now.n, now.revisions) IS DISTINCT FROM (stored.n, stored.revisions)"""
    return list(execute(connection, query, id=model_id).scalars())


def replace_sums(connection: Connection, classifier: str, months: Months) -> None:
    """Stores the sums of the classifier's current model."""
    given = {"name": classifier, "months": months}
    driver(connection).execute(
        f"""DELETE FROM share_sums USING models m WHERE m.id = model_id AND subject = %(name)s
            AND (state <> 'current' OR {_IS_IN_MONTHS("month")})""",
        given,
    )
    driver(connection).execute(
        f"""INSERT INTO share_sums (outlet, month, {", ".join(COLUMNS)})
            SELECT keys ->> 'outlet', coalesce((keys ->> 'month')::date, '-infinity'), *
            FROM add_up_shares(%(name)s, 'outlet, month', %(months)s::date[])""",
        given,
    )
    execute(connection, "ANALYZE share_sums")


def has_sums(connection: Connection, model_id: int) -> bool:
    query = "SELECT EXISTS (SELECT FROM share_sums WHERE model_id = %(id)s)"
    return bool(execute(connection, query, id=model_id).scalar())
