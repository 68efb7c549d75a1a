"""Frozen copies of the public views, each set in a schema of its own."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from db.connection import execute
from db.errors import BelowlineError

PREFIX = "snapshot_"
BY_COMMENT = ("labels", "predictions", "comment_topics")
TABLES = ("comments", "threads", *BY_COMMENT, "topics", "prevalence", "models", "metrics")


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
    """In one transaction that sees one moment, and without a commit."""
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


def drop(connection: Connection, schema: str) -> None:
    execute(connection, f"DROP SCHEMA {schema} CASCADE")
    execute(connection, "DELETE FROM snapshots WHERE schema = %(schema)s", schema=schema)
