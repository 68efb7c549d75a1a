"""The whole database in a ZIP file, as COPY's text, which any later Postgres reads.

pg_dump would need a client as new as each server, and names the schema that pgvector is in.
"""

import io
import json
import logging
from typing import Any
from zipfile import ZipFile

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from db import analysts, migrations
from db.connection import SCHEMA, driver, execute
from db.errors import first_line
from db.queries import search, snapshots, vectors
from db.tables import metadata

log = logging.getLogger("belowline")

_MANIFEST = "database.json"
_CHUNK_BYTES = 1 << 20
# With the user's own tables and views, and without what belongs to an extension.
_RELATIONS = """
    SELECT format('%%I.%%I', nspname, relname) AS name, nspname AS schema, relkind = 'v' AS is_view,
           (SELECT json_agg(json_build_array(quote_ident(attname), CASE typnamespace
                       WHEN 'pg_catalog'::regnamespace THEN format_type(atttypid, atttypmod)
                       ELSE 'text' END) ORDER BY attnum)
            FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns,
           CASE relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END AS query
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'v')
      AND (nspname IN ('internal', 'public') OR nspname = ANY(%(snapshots)s))
      AND relname <> 'alembic_version' AND NOT (relkind = 'v' AND nspname = 'internal')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
    ORDER BY c.oid"""


def dump(connection: Connection, archive: ZipFile) -> None:
    """As it was at one moment, also while a run writes."""
    from db.views import VIEWS

    execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    execute(connection, "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3")
    found = (
        execute(connection, _RELATIONS, snapshots=snapshots.schemas(connection)).mappings().all()
    )
    order = {table.fullname: place for place, table in enumerate(metadata.sorted_tables)}
    tables = sorted(
        (dict(r) for r in found if not r["is_view"]), key=lambda t: order.get(t["name"], len(order))
    )
    ours = {f"public.{view.name}" for view in VIEWS}
    sequences = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'internal'"
    manifest = {
        "revision": migrations.REVISIONS[-1],
        "tables": tables,
        "views": [dict(r) for r in found if r["is_view"] and r["name"] not in ours],
        "sequences": {name: last for name, last in execute(connection, sequences) if last},
    }
    archive.writestr(_MANIFEST, json.dumps(manifest))
    for number, table in enumerate(tables):
        with (
            archive.open(f"tables/{number}", "w", force_zip64=True) as file,
            io.BufferedWriter(file, _CHUNK_BYTES) as buffered,
            driver(connection).cursor().copy(f"COPY (TABLE {table['name']}) TO STDOUT") as rows,
        ):
            for row in rows:
                buffered.write(row)


def is_empty(connection: Connection) -> bool:
    used = """SELECT EXISTS (SELECT FROM runs)
                  OR EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public')"""
    return not execute(connection, used).scalar()


def load(connection: Connection, archive: ZipFile) -> None:
    """In place of all that is there, and without a commit. An older backup is migrated."""
    manifest, cursor = json.loads(archive.read(_MANIFEST)), driver(connection).cursor()
    roles = analysts.readers(connection)
    for schema in snapshots.schemas(connection):
        snapshots.drop(connection, schema)
    ours = ", ".join([*metadata.tables, f"{SCHEMA}.alembic_version"])
    cursor.execute(f"DROP TABLE {ours} CASCADE; DROP SEQUENCE comment_ids")
    migrations.build_tables(connection, manifest["revision"])
    for number, table in enumerate(manifest["tables"]):
        if table["schema"] != SCHEMA:
            columns = ", ".join(map(" ".join, table["columns"]))
            if table["schema"] != "public":
                cursor.execute(
                    sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(
                        sql.Identifier(table["schema"])
                    )
                )
            cursor.execute(f"DROP TABLE IF EXISTS {table['name']} CASCADE")
            cursor.execute(f"CREATE TABLE {table['name']} ({columns})")
        with (
            archive.open(f"tables/{number}") as file,
            cursor.copy(f"COPY {_with_columns(table)} FROM STDIN") as rows,
        ):
            while chunk := file.read(_CHUNK_BYTES):
                rows.write(chunk)
        cursor.execute(f"ANALYZE {table['name']}")
    for name, last in manifest["sequences"].items():
        cursor.execute("SELECT setval(%s, %s)", [name, last])
    migrations.upgrade(connection)
    for view in manifest["views"]:
        try:
            with driver(connection).transaction():
                cursor.execute(f"CREATE OR REPLACE VIEW {view['name']} AS {view['query']}")
        except psycopg.Error as error:
            log.warning("Your view %s is left out: %s.", view["name"], first_line(error))
    analysts.share(connection, roles)
    search.ensure_index(connection)
    vectors.ensure_index(connection)


def _with_columns(table: dict[str, Any]) -> str:
    return f"{table['name']} ({', '.join(name for name, _ in table['columns'])})"
