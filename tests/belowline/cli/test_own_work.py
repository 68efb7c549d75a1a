"""No command loses what users have built in the database, or needs a key that it does not use."""

import re
import subprocess
from zipfile import ZipFile

import psycopg
import pytest

from belowline.cli import backup as commands
from belowline.cli.forget import forget
from db import waiting
from db.errors import BelowlineError
from db.server.programs import client_program
from tests.support.comments import made_up, reviews
from tests.support.own_objects import OWN_OBJECTS


def as_postgres_sees_it(project):
    """Definitions, grants and rows of all but the working tables."""
    command = [client_program("pg_dump", 18), "--exclude-schema=internal", project.database_url]
    script = subprocess.check_output(command, text=True)
    return sorted(re.sub(r"\\(un)?restrict .*", "", script).split("\n\n\n"))


@pytest.fixture
def backup(project):
    project.write(made_up(20))
    project.collect()
    return project.folder / "backup.zip"


def test_a_backup_brings_back_every_kind_of_object(project, backup):
    project.sql(OWN_OBJECTS)
    before = as_postgres_sees_it(project)
    commands.backup(backup, replace=False)
    project.sql("DELETE FROM people; DROP MATERIALIZED VIEW by_outlet CASCADE")
    commands.restore(backup, replace=True)
    assert as_postgres_sees_it(project) == before
    assert project.value("SELECT to_regclass('internal.by_length')")

    project.sql(
        "DROP SCHEMA public, internal, study CASCADE; CREATE SCHEMA public;"
        "COMMENT ON SCHEMA public IS 'standard public schema'"
    )
    commands.restore(backup, replace=False)
    assert project.sql("TABLE shares ORDER BY 1") == [("north", 50), ("south", 50)]
    assert project.sql("TABLE people ORDER BY 1") == [("first",), ("lead",)]
    assert project.sql("SELECT tableoid::regclass::text FROM study.waves ORDER BY year") == [
        ("study.early",),
        ("study.late",),
    ]
    added = """INSERT INTO "My Notes" (note) VALUES (' four ') RETURNING id, size"""
    assert project.sql(added) == [(2, 4)]


def test_replacing_keeps_what_the_backup_lacks(project, backup):
    commands.backup(backup, replace=False)
    role = project.database_url.rpartition("/")[2]
    project.sql(OWN_OBJECTS)
    project.sql(f'CREATE ROLE {role}; GRANT INSERT ON labels, "My Notes" TO {role}')
    before = as_postgres_sees_it(project)
    project.write(made_up(30))
    project.collect()
    commands.snapshot("later", None)
    commands.restore(backup, replace=True)
    assert as_postgres_sees_it(project) == before
    assert project.value("SELECT total()") == 20


@pytest.mark.parametrize(
    ("made_since", "cause"),
    [
        ("ALTER TABLE codes ADD note text; CREATE VIEW mine AS TABLE codes", "does not fit"),
        ("ALTER TABLE internal.comments ADD mine text", "would drop internal.comments.mine"),
        ("CREATE VIEW mine AS TABLE snapshot_later.comments", "view mine depends on"),
    ],
)
def test_a_restore_that_would_lose_an_object_changes_nothing(project, backup, made_since, cause):
    project.sql("CREATE TABLE codes (code text)")
    commands.backup(backup, replace=False)
    commands.snapshot("later", None)
    project.sql(made_since)
    before = as_postgres_sees_it(project)
    with pytest.raises(BelowlineError, match=cause):
        commands.restore(backup, replace=True)
    assert as_postgres_sees_it(project) == before


@pytest.mark.parametrize(
    "own", ["VIEW mine AS TABLE snapshot_paper.labels", "TABLE snapshot_paper.mine ()"]
)
def test_a_snapshot_is_not_dropped_with_a_users_object(project, backup, own):
    commands.snapshot("paper", None)
    project.sql(f"CREATE {own}")
    with pytest.raises(BelowlineError, match="mine depends on"):
        commands.snapshot("paper", None, drop=True)
    assert project.value("SELECT count(*) FROM snapshot_paper.comments") == 20
    project.sql(f"DROP {' '.join(own.split()[:2])}")
    commands.snapshot("paper", None, drop=True)
    assert project.value("SELECT to_regnamespace('snapshot_paper')") is None


def test_a_lost_key_is_not_replaced_and_blocks_only_what_needs_it(project, backup):
    path = project.folder / ".belowline/secret.key"
    key = path.read_text()
    path.unlink()
    for needs_it in (project.night, lambda: forget("reader 1", None, None, is_confirmed=True)):
        with pytest.raises(BelowlineError, match="key of this project is missing"):
            needs_it()
    forget(None, 1, None, is_confirmed=True)
    commands.backup(backup, replace=False)
    commands.restore(backup, replace=True)
    assert not path.exists() and "secret.key" not in ZipFile(backup).namelist()
    path.write_text(key)
    assert project.night().status == "succeeded"
    assert project.value("SELECT count(*) FROM comments") == 19


def test_a_night_says_whom_it_waits_for_and_gives_up(project, monkeypatch, capsys):
    monkeypatch.setattr(waiting, "LONGEST_WAIT_SECONDS", 2)
    monkeypatch.setattr(waiting, "_SECONDS_BETWEEN_LOOKS", 0.3)
    project.night(reviews(400))
    with psycopg.connect(project.database_url, application_name="editor") as user:
        user.execute("UPDATE topics SET name = 'Mine'")
        blocker = f"of belowline (process {user.info.backend_pid}, editor) on topics"
        night = project.night(reviews(600))
        assert night.status == "failed" and blocker in night.attention[0]
        assert f"Waiting up to 2 s for an open transaction {blocker}" in capsys.readouterr().err
    assert project.night().status == "succeeded"
    assert project.value("SELECT count(*) FROM topics WHERE name = 'Mine'")
