"""Removes deleted text from Postgres's statistics, its tables' files and its log."""

import time

from sqlalchemy import Connection

from db import waiting
from db.connection import driver, execute
from db.errors import BelowlineError
from db.queries import snapshots, upkeep
from db.schema.tables import metadata


def renew_statistics(connection: Connection) -> None:
    """`pg_stats` quotes rows, and does so until their table is analysed again."""
    tables = _tables_with_text(connection)
    execute(connection, f"ANALYZE {', '.join(tables)}")
    # ANALYZE leaves those of an empty table as they were, and those that are turned off.
    if driver(connection).info.server_version >= 180_000:
        execute(
            connection,
            """SELECT pg_clear_attribute_stats(schemaname, tablename, s.attname, inherited)
               FROM (SELECT *, to_regclass(format('%%I.%%I', schemaname, tablename)) AS relation
                     FROM pg_stats) AS s
               LEFT JOIN pg_index ON indexrelid = relation
               JOIN pg_class t ON t.oid = coalesce(indrelid, relation)
               JOIN pg_attribute a ON (attrelid, a.attname) = (relation, s.attname)
               WHERE t.oid = ANY(%(tables)s::regclass[])
                 AND (t.reltuples <= 0 OR attstattarget = 0)""",
            tables=tables,
        )


def rewrite_files(connection: Connection) -> None:
    """Writes the tables anew, and then overwrites the write-ahead log. It takes a superuser."""
    _outlast_open_transactions(connection)
    upkeep.vacuum(connection, *_tables_with_text(connection), "pg_statistic", is_full=True)
    execute(connection, "SELECT pg_switch_wal(); CHECKPOINT")
    # The checkpoint has only renamed the log's files for reuse. Leaving one fills it with zeros.
    last = "SELECT max(name) FROM pg_ls_waldir() WHERE length(name) = 24"
    end = execute(connection, last).scalar_one()
    left = """SELECT pg_logical_emit_message(false, '', ''), pg_walfile_name(pg_switch_wal() - 1)"""
    while execute(connection, left).one()[1] < end:
        pass
    execute(connection, "CHECKPOINT")


def _outlast_open_transactions(connection: Connection) -> None:
    """Rows that an open transaction could still see would be copied into the new files."""
    now = execute(connection, "SELECT clock_timestamp()").scalar()
    older = """SELECT usename, pid FROM pg_stat_activity
               WHERE xact_start < %(now)s AND backend_type = 'client backend'
                 AND coalesce(backend_xmin, backend_xid) IS NOT NULL"""
    deadline = time.monotonic() + waiting.LONGEST_WAIT_SECONDS
    while True:
        connection.commit()
        if not (other := execute(connection, older, now=now).first()):
            return
        if time.monotonic() > deadline:
            raise BelowlineError(
                f"An open transaction of {other.usename} (process {other.pid}) can still see what "
                "was erased. End it, and run again."
            )
        time.sleep(0.1)


def _tables_with_text(connection: Connection) -> list[str]:
    query = """SELECT DISTINCT attrelid::regclass::text FROM pg_attribute
               WHERE attrelid = ANY(%(tables)s::regclass[]) AND attnum > 0
                 AND atttypid = ANY('{text, text[], jsonb, bytea}'::regtype[])"""
    tables = [*metadata.tables, *snapshots.tables_with(connection)]
    return list(execute(connection, query, tables=tables).scalars())
