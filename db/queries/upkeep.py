"""Statistics, vacuum and indexes.

Autovacuum may never get its turn on a server that runs only while a command does.
"""

import sqlalchemy
from sqlalchemy import Connection

from db.connection import execute


def estimated_rows(connection: Connection, relation: str) -> float:
    query = "SELECT reltuples FROM pg_class WHERE oid = %(name)s::regclass"
    return float(execute(connection, query, name=relation).scalar_one())


def refresh_statistics(connection: Connection, table: str, rows_written: int) -> None:
    if rows_written > 0.1 * estimated_rows(connection, table):
        analyse(connection, table)


def analyse(connection: Connection, table: str) -> None:
    execute(connection, f"ANALYZE {table}")


def vacuum(connection: Connection, *tables: str, is_full: bool = False) -> None:
    """Commits, then frees the space of deleted rows for the next night, or in full at once."""
    connection.commit()
    connection.execution_options(isolation_level="AUTOCOMMIT")
    try:
        execute(connection, f"VACUUM (TRUNCATE false, FULL {is_full}) {', '.join(tables)}")
    finally:
        connection.rollback()
        if not connection.invalidated:
            connection.execution_options(isolation_level="READ COMMITTED")


def clear(connection: Connection, *tables: str) -> None:
    for table in tables:
        execute(connection, f"DELETE FROM {table}")


def index_note(connection: Connection, index: str) -> str | None:
    """Returns the index's comment, or None if there is no such index."""
    query = """SELECT coalesce(obj_description(oid), '') FROM pg_class
               WHERE oid = to_regclass(%(name)s)"""
    return execute(connection, query, name=index).scalar()


def try_to_drop_index(connection: Connection, index: str) -> None:
    """A user's open transaction must not hold up the night, so this waits only briefly."""
    usual = execute(connection, "SHOW lock_timeout").scalar()
    try:
        with connection.begin_nested():
            execute(connection, "SET LOCAL lock_timeout = '3s'")
            execute(connection, f"DROP INDEX IF EXISTS {index}")
            execute(connection, f"SET LOCAL lock_timeout = '{usual}'")
    except sqlalchemy.exc.OperationalError as error:
        if error.connection_invalidated:
            raise
