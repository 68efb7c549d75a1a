"""Backups of release 0.1.0 hold users' tables as COPY text, with statements to complete them."""

import logging
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from db.connection import SCHEMA, driver, execute
from db.errors import first_line

log = logging.getLogger("belowline")

_COLUMNS = """SELECT quote_ident(attname), format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %(name)s::regclass AND attnum > 0 AND attgenerated = '' AND NOT attisdropped
      AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = %(rows)s::regclass)"""
_CHILDREN = """SELECT child FROM unnest(%(names)s::text[]) AS child
    JOIN pg_inherits ON (inhrelid, inhparent) = (child::regclass, %(name)s::regclass)"""


def tables_to_keep(connection: Connection, manifest: dict[str, Any]) -> dict[str, str]:
    """Returns the backup's tables whose definitions it has lost and the database still has.

    Those have generated columns, or inherit. Each maps to a temporary table for its rows.
    """
    query = """SELECT name FROM unnest(%(names)s::text[]) AS name, to_regclass(name) AS id
               WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = id
                             AND (attgenerated <> '' OR attidentity = 'a'))
                  OR EXISTS (SELECT FROM pg_inherits WHERE id IN (inhrelid, inhparent))"""
    names = [t["name"] for t in manifest["tables"] if t.get("schema", SCHEMA) != SCHEMA]
    kept = execute(connection, query, names=names).scalars()
    return {name: f"pg_temp.backed_up_{number}" for number, name in enumerate(kept)}


def create_tables(connection: Connection, schemas: list[str], tables: list[dict[str, Any]]) -> None:
    cursor = driver(connection).cursor()
    for schema in schemas:
        cursor.execute(sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(sql.Identifier(schema)))
    for table in tables:
        if table.get("schema", SCHEMA) != SCHEMA:
            columns = ", ".join(map(" ".join, table["columns"]))
            cursor.execute(f"CREATE TABLE {table['name']} ({columns})")


def refill(connection: Connection, kept: dict[str, str]) -> None:
    """Gives the kept tables the backup's rows. There, a table has its children's rows as well."""
    cursor = driver(connection).cursor()
    if kept:
        cursor.execute(f"TRUNCATE {', '.join(f'ONLY {name}' for name in kept)}")
    for name, rows in kept.items():
        about = {"name": name, "rows": rows, "names": list(kept)}
        columns = execute(connection, _COLUMNS, **about).all()
        as_text = ", ".join(f"{column}::text" for column, _ in columns)
        children = (kept[child] for child in execute(connection, _CHILDREN, **about).scalars())
        own = " EXCEPT ALL ".join(f"SELECT {as_text} FROM {each}" for each in [rows, *children])
        cursor.execute(
            f"""ALTER TABLE {name} DISABLE TRIGGER USER;
                INSERT INTO {name} ({", ".join(column for column, _ in columns)})
                OVERRIDING SYSTEM VALUE
                SELECT {", ".join(f"{column}::{kind}" for column, kind in columns)}
                FROM ({own}) AS backed_up;
                ALTER TABLE {name} ENABLE TRIGGER USER"""
        )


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


def finish(connection: Connection, postponed: list[str], kept: dict[str, str]) -> None:
    """Tries these statements once more. A kept table already has what they would add to it."""
    changes_kept = tuple(f"{verb} {name} " for name in kept for verb in ("ALTER TABLE", " ON"))
    wanted = [s for s in postponed if " VIEW " in s or not any(c in s for c in changes_kept)]
    for statement, cause in execute_statements(connection, wanted).items():
        log.warning("This is left out, as %s: %s", cause, statement)
