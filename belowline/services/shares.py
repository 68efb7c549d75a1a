"""Asks Postgres for the shares of a classifier's labels, with a column for each key."""

from typing import Any

import sqlalchemy

from belowline.services.result import Result
from db.connection import execute
from db.errors import BelowlineError
from flows.project.folder import Project

_PERIODS = {"week", "month", "quarter", "year"}


def shares(project: Project, classifier: str, by: str, differences: bool, trend: bool) -> Result:
    if differences and trend:
        raise BelowlineError("Name one of --differences and --trend.")
    if trend:  # A trend runs through all periods.
        by = ",".join(key for key in by.split(",") if key.strip().lower() not in _PERIODS)
    function = "share_differences" if differences else "share_trends" if trend else "shares"
    with project.connection() as connection:
        try:
            named = "SELECT name FROM grouping_keys(%(by)s)"
            keys = list(dict.fromkeys(execute(connection, named, by=by).scalars()))
            if differences and not keys:
                raise BelowlineError("--differences needs groups to compare, as in: --by outlet")
            query = f"SELECT * FROM public.{function}(%(name)s, %(by)s)"
            result = execute(connection, query, name=classifier, by=by)
        except sqlalchemy.exc.ProgrammingError as error:
            details = error.orig.diag  # type: ignore[union-attr]
            raise BelowlineError(
                f"{details.message_primary} {details.message_hint or ''}"
            ) from None
        columns, rows = list(result.keys()), result.all()
    if not rows and (trend or differences):
        raise BelowlineError("No comment has a date." if trend else "There is only one group.")
    groups = 1 + differences  # So many leading columns hold a group's keys.
    names = [*keys, *(f"other_{key}" for key in keys if differences), *columns[groups:]]
    flat = [
        [*(group[key] for group in row[:groups] for key in keys), *row[groups:]] for row in rows
    ]
    flat.sort(key=lambda row: _order(row[: groups * len(keys)]))
    return Result(names, flat)


def _order(values: list[Any]) -> list[tuple[bool, Any]]:
    return [(value is None, 0 if value is None else value) for value in values]
