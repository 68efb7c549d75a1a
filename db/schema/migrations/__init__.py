"""Brings a database to the schema of this release."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import sqlalchemy
from sqlalchemy import Connection

from db import lock, waiting
from db.connection import SCHEMA, execute
from db.errors import BelowlineError, first_line

_HERE = Path(__file__).parent
# A file's name starts with its revision, which spares every command the import of Alembic.
REVISIONS = sorted(path.name.split("_")[0] for path in (_HERE / "versions").glob("[0-9]*.py"))


def migrate(connection: Connection, finish: Callable[[], None] = lambda: None) -> None:
    """`finish` is called after a migration, in the same transaction."""

    def is_done() -> bool:
        return _stored_revision(connection) == REVISIONS[-1]

    if not is_done() and lock.acquire(connection, unless=is_done):
        if not is_done():
            upgrade(connection)
            finish()
        lock.release(connection)
    connection.commit()


def _stored_revision(connection: Connection) -> str | None:
    # Unlike to_regclass, this sees a schema that another command has only just made.
    exists = "SELECT FROM pg_tables WHERE schemaname = %(schema)s AND tablename = 'alembic_version'"
    if not execute(connection, exists, schema=SCHEMA).rowcount:
        return None
    revision: str = execute(connection, f"SELECT * FROM {SCHEMA}.alembic_version").scalar_one()
    return _known(revision)


def _known(revision: str) -> str:
    if revision not in REVISIONS:
        raise BelowlineError("A newer belowline has written this database. Upgrade belowline.")
    return revision


def upgrade(connection: Connection) -> None:
    from db.analysts import readers, share
    from db.schema.functions import create_functions
    from db.schema.triggers import create_triggers
    from db.schema.views import create_views

    build_tables(connection, REVISIONS[-1])
    search_path = execute(connection, "SHOW search_path").scalar()
    with _explained("belowline needs a database of its own, whose owner it is."):
        create_functions(connection)
        create_views(connection)
        create_triggers(connection)
        execute(connection, "SELECT set_config('search_path', %(path)s, true)", path=search_path)
        share(connection, readers(connection))


def build_tables(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
    with _explained("belowline needs a database of its own, whose owner it is."):
        execute(connection, f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
    with _explained(
        "Have an administrator install pgvector 0.8, and run there: CREATE EXTENSION vector"
    ):
        execute(connection, f"CREATE EXTENSION IF NOT EXISTS vector SCHEMA {SCHEMA}")
        execute(connection, "SELECT '[1]'::halfvec")
    command.upgrade(config, _known(revision))


@contextmanager
def _explained(advice: str) -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.DBAPIError, psycopg.Error) as error:
        if waiting.has_timed_out(error):
            raise
        raise BelowlineError(
            f"The database could not be set up: {first_line(error)}\n{advice}"
        ) from error
