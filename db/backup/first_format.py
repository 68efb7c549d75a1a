"""Backups of release 0.1.0 hold users' tables as COPY text, with statements to complete them."""

import logging
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from db.connection import SCHEMA, driver
from db.errors import first_line

log = logging.getLogger("belowline")


def create_tables(connection: Connection, manifest: dict[str, Any]) -> None:
    cursor = driver(connection).cursor()
    for schema in manifest.get("schemas", []):
        cursor.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(sql.Identifier(schema)))
    for table in manifest["tables"]:
        if table.get("schema", SCHEMA) != SCHEMA:
            columns = ", ".join(map(" ".join, table["columns"]))
            cursor.execute(f"CREATE TABLE {table['name']} ({columns})")


def execute_statements(connection: Connection, statements: list[str]) -> dict[str, str]:
    """Returns those that failed, with the cause. They may need a function that was left out."""
    failed = {}
    for statement in statements:
        try:
            with driver(connection).transaction():
                driver(connection).execute(statement)
        except psycopg.Error as error:
            failed[statement] = first_line(error)
    return failed


def warn_of(failed: dict[str, str]) -> None:
    for statement, cause in failed.items():
        log.warning("This is left out, as %s: %s", cause, statement)
