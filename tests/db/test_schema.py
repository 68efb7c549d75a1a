import re
from pathlib import Path

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import db.schema.migrations
from db import lock
from db.connection import connect, execute
from db.errors import BelowlineError
from db.schema.tables import metadata


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_migrations_build_the_declared_tables(connection, database_url):
    options = {"include_schemas": True, "version_table_schema": "internal"}
    with connect(database_url, schema=None) as plain:
        assert compare_metadata(MigrationContext.configure(plain, opts=options), metadata) == []


def test_file_names_give_alembics_order():
    scripts = ScriptDirectory(str(Path(db.schema.migrations.__file__).parent))
    assert [script.revision for script in scripts.walk_revisions()][
        ::-1
    ] == db.schema.migrations.REVISIONS


def test_everything_public_is_described_in_postgres_and_in_the_manual(connection):
    columns = execute(
        connection,
        """SELECT relname, attname, obj_description(c.oid), col_description(c.oid, attnum)
           FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
           WHERE relnamespace = 'public'::regnamespace""",
    ).all()
    manual = (Path(__file__).parents[2] / "docs/sql.md").read_text()
    assert len(columns) > 80
    for view, column, *descriptions in columns:
        assert all(descriptions), (view, column)
        assert re.search(rf"^\| `{view}` .*`{column}`", manual, re.M), (view, column)


def test_a_users_view_with_the_name_of_a_new_one_is_kept(database_url):
    with connect(database_url) as connection:
        db.schema.migrations.build_tables(connection, "0002")
        execute(connection, "CREATE VIEW public.random_labels AS SELECT 7::int8 AS comment_id")
        db.schema.migrations.upgrade(connection)
        assert execute(connection, "TABLE public.own_random_labels").scalar() == 7


def test_a_newer_schema_is_refused(connection):
    execute(connection, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BelowlineError, match="newer belowline"):
        db.schema.migrations.migrate(connection)


def test_whoever_loses_the_lock_can_no_longer_write(connection, database_url):
    assert lock.acquire(connection)
    pid = execute(connection, "SELECT pg_backend_pid()").scalar()
    with connect(database_url) as rival:
        assert not lock.acquire(rival, unless=lambda: True)
        execute(rival, "SELECT pg_terminate_backend(%(pid)s, 5000)", pid=pid)
        assert lock.acquire(rival)
    with pytest.raises(sqlalchemy.exc.OperationalError):
        execute(connection, "SELECT 1")
    connection.rollback()
    with pytest.raises(BelowlineError, match="connection to Postgres was lost"):
        execute(connection, "INSERT INTO progress VALUES ('late', 1)")
