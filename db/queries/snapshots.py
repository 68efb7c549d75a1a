"""Frozen copies of the public views, each set in a schema of its own."""

import re
from collections.abc import Sequence
from typing import Any

from psycopg.errors import DependentObjectsStillExist
from sqlalchemy import Connection

from db.connection import driver, execute
from db.errors import BelowlineError
from db.schema.views import VIEWS

PREFIX = "snapshot_"
TABLES = [view.name for view in VIEWS if view.is_in_snapshots]


def schema_of(name: str) -> str:
    plain = re.sub(r"[-. ]", "_", name.lower())
    if not re.fullmatch(r"[a-z0-9_]{1,50}", plain):
        raise BelowlineError("A snapshot's name takes up to 50 of a to z, digits and underscores.")
    return PREFIX + plain


def schemas(connection: Connection) -> list[str]:
    return [row.schema for row in listed(connection)]


def listed(connection: Connection) -> Sequence[Any]:
    query = """SELECT schema, created_at FROM snapshots WHERE to_regnamespace(schema) IS NOT NULL
               ORDER BY created_at"""
    return execute(connection, query).all()


def take(connection: Connection, schema: str) -> None:
    """Copies the views as they are at one moment, and does not commit."""
    execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    execute(connection, f"CREATE SCHEMA {schema}")
    for table in TABLES:
        execute(connection, f"CREATE TABLE {schema}.{table} AS TABLE public.{table}")
        execute(connection, f"ANALYZE {schema}.{table}")
    execute(
        connection,
        """INSERT INTO snapshots VALUES (%(schema)s)
           ON CONFLICT (schema) DO UPDATE SET created_at = now()""",
        schema=schema,
    )


def tables_with(connection: Connection, column: str = "ctid") -> list[str]:
    """Returns the snapshots' tables that have this column, with their schemas. By default, all."""
    query = """SELECT schema || '.' || name FROM snapshots, unnest(%(tables)s::text[]) AS name
               JOIN pg_attribute ON attname = %(column)s
               WHERE attrelid = to_regclass(schema || '.' || name)"""
    return list(execute(connection, query, tables=TABLES, column=column).scalars())


def copies_of(connection: Connection, view: str) -> list[str]:
    """Returns the snapshots' copies of this view. A user may have dropped some."""
    return [table for table in tables_with(connection) if table.endswith(f".{view}")]


def drop(connection: Connection, schema: str) -> None:
    """Refuses where anything of the user's would go with it."""
    tables = ", ".join(f"{schema}.{table}" for table in TABLES)
    try:
        driver(connection).execute(f"DROP TABLE IF EXISTS {tables}; DROP SCHEMA {schema}")
    except DependentObjectsStillExist as error:
        raise BelowlineError(
            f"The snapshot {schema.removeprefix(PREFIX)} cannot be dropped, and nothing was "
            f"changed:\n{error.diag.message_detail}\nDrop or move what depends on it first."
        ) from None
    execute(connection, "DELETE FROM snapshots WHERE schema = %(schema)s", schema=schema)
