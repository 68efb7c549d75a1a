"""The whole database in a ZIP file.

belowline's own tables are COPY text, which the migrations of any later release can take in. Users'
objects and the snapshots are a pg_dump archive.
"""

import io
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import psycopg
from sqlalchemy import Connection

from db import analysts, waiting
from db.backup import catalog, first_format
from db.backup.dumps import Dump
from db.connection import SCHEMA, driver, execute
from db.errors import BelowlineError, first_line
from db.queries import search, snapshots, vectors
from db.schema import migrations
from db.schema.functions import PUBLIC_FUNCTIONS
from db.schema.tables import metadata
from db.schema.views import VIEWS

log = logging.getLogger("belowline")

_MANIFEST, _DUMP = "database.json", "own.dump"
_CHUNK_BYTES = 1 << 20
_ADVICE = "Drop it first, or restore into an empty project."
_OUR_TABLES = [*metadata.tables, f"{SCHEMA}.alembic_version"]
# These are built anew, to fit the rows.
_SEARCH_INDEXES = {f"index {SCHEMA}.{name}" for name in (search.INDEX, vectors.INDEX)}


def dump(connection: Connection, archive: ZipFile) -> None:
    """Writes the database as it was at one moment, also while a run writes."""
    execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    execute(connection, "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3")
    tables = [
        {"name": table.fullname, "columns": [[f'"{column.name}"'] for column in table.columns]}
        for table in metadata.sorted_tables
    ]
    if added := _added_columns(connection):
        log.warning("A column added to belowline's own tables is not backed up: %s.", added)
    sequences = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'internal'"
    with TemporaryDirectory() as folder:
        own = Dump.make(connection, Path(folder, _DUMP), _OUR_TABLES)
        archive.write(own.path, _DUMP)
    manifest = {
        "revision": migrations.REVISIONS[-1],
        "tables": tables,
        "sequences": {name: last for name, last in execute(connection, sequences) if last},
        "dump": [own.postgres_version, own.vector_schema, list(own.identities.items())],
    }
    archive.writestr(_MANIFEST, json.dumps(manifest))
    for number, table in enumerate(tables):
        with (
            archive.open(f"tables/{number}", "w", force_zip64=True) as file,
            io.BufferedWriter(file, _CHUNK_BYTES) as buffered,
            driver(connection).cursor().copy(f"COPY {_with_columns(table)} TO STDOUT") as rows,
        ):
            for row in rows:
                buffered.write(row)


def is_empty(connection: Connection) -> bool:
    ours = {f"public.{name}" for name in [*PUBLIC_FUNCTIONS, *(view.name for view in VIEWS)]}
    has_own_objects = any(
        is_owned and name.partition("(")[0] not in ours and not name.startswith(f"{SCHEMA}.")
        for (_, name), is_owned in catalog.main_objects(connection).items()
    )
    return not (has_own_objects or execute(connection, "SELECT FROM runs LIMIT 1").rowcount)


def load(connection: Connection, archive: ZipFile) -> None:
    """Puts the backup in place of what is there, without a commit. An older one is migrated.

    Users' objects that the backup lacks stay. They may rest on what is replaced, so they are
    dumped, dropped with the rest and made again.
    """
    manifest = json.loads(archive.read(_MANIFEST))
    if added := _added_columns(connection):
        raise BelowlineError(f"Restoring would drop {added}. Nothing was changed.\n{_ADVICE}")
    with TemporaryDirectory() as folder:
        before = Dump.make(connection, Path(folder, "before.dump"), _OUR_TABLES)
        objects, old_snapshots = catalog.main_objects(connection), snapshots.schemas(connection)
        standing = first_format.tables_to_keep(connection, manifest)
        for kind, name in (each for each, is_owned in objects.items() if is_owned):
            driver(connection).execute(f"DROP {kind} IF EXISTS {name} CASCADE")
        untouched = catalog.identities(connection)

        _load_tables(connection, archive, manifest, standing)
        of_its_release = catalog.identities(connection) | _SEARCH_INDEXES
        migrations.upgrade(connection)
        postponed = first_format.execute_statements(connection, manifest.get("statements", []))
        with _explained(
            "The backup's own tables, views and functions could not be restored",
            f"Supply what is missing, or do without them and the snapshots: zip -d FILE {_DUMP}",
        ):
            if _DUMP in archive.namelist():
                own = _unpack_dump(archive, manifest, Path(folder, _DUMP))
                own.restore_missing(connection, of_its_release, keep_owners=False)
        with _explained("Something that you made here does not fit the backup", _ADVICE):
            before.restore_missing(connection, _SEARCH_INDEXES, keep_owners=True)
            before.restore_grants(connection, untouched)
            first_format.refill(connection, standing)
    first_format.finish(connection, list(postponed), standing)

    if lost := set(map(" ".join, objects)) - catalog.identities(connection):
        listed = ", ".join(sorted(lost))
        raise BelowlineError(f"Restoring would drop {listed}. Nothing was changed.\n{_ADVICE}")
    for schema in set(old_snapshots).difference(snapshots.schemas(connection)):
        snapshots.drop(connection, schema)
    analysts.share(connection, analysts.readers(connection))
    search.ensure_index(connection)
    vectors.ensure_index(connection)


def _load_tables(
    connection: Connection, archive: ZipFile, manifest: dict[str, Any], standing: dict[str, str]
) -> None:
    cursor = driver(connection).cursor()
    migrations.build_tables(connection, manifest["revision"])
    tables = [t | {"name": standing.get(t["name"], t["name"])} for t in manifest["tables"]]
    first_format.create_tables(connection, manifest.get("schemas", []), tables)
    for number, table in enumerate(tables):
        with (
            archive.open(f"tables/{number}") as file,
            cursor.copy(f"COPY {_with_columns(table)} FROM STDIN") as rows,
        ):
            while chunk := file.read(_CHUNK_BYTES):
                rows.write(chunk)
        cursor.execute(f"ANALYZE {table['name']}")
    for name, last in manifest["sequences"].items():
        cursor.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", [name, last])


def _added_columns(connection: Connection) -> str:
    query = """SELECT concat_ws('.', table_schema, table_name), column_name
               FROM information_schema.columns WHERE table_schema = 'internal'"""
    return ", ".join(
        f"{table}.{column}"
        for table, column in execute(connection, query)
        if table in metadata.tables and column not in metadata.tables[table].c
    )


def _unpack_dump(archive: ZipFile, manifest: dict[str, Any], path: Path) -> Dump:
    with archive.open(_DUMP) as packed, path.open("wb") as file:
        shutil.copyfileobj(packed, file)
    postgres_version, vector_schema, identities = manifest["dump"]
    return Dump(path, postgres_version, vector_schema, dict(identities))


def _with_columns(table: dict[str, Any]) -> str:
    return f"{table['name']} ({', '.join(name for name, *_ in table['columns'])})"


@contextmanager
def _explained(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if waiting.has_timed_out(error):
            raise
        cause = first_line(error)
        raise BelowlineError(f"{what}: {cause}. Nothing was changed.\n{advice}") from error
