"""Reads and writes the project's key fingerprint and its chores."""

from sqlalchemy import Connection

from db.connection import execute

# Migrations leave these chores.
REVIEW, GIVE_BACK, ADD_UP = "review raw rows", "give back overwritten comments", "add up shares"
# Erasures leave these.
SCRUB, RETRAIN = "scrub files", "retrain"


def key_fingerprint(connection: Connection) -> str | None:
    """Identifies the key that has made the stored pseudonyms. Before the first run it is None."""
    return execute(connection, "SELECT key_fingerprint FROM project").scalar()


def remember_key(connection: Connection, fingerprint: str) -> None:
    first = "INSERT INTO project SELECT %(fingerprint)s WHERE NOT EXISTS (TABLE project)"
    execute(connection, f"{first} ON CONFLICT DO NOTHING", fingerprint=fingerprint)


def chores(connection: Connection) -> set[str]:
    return set(execute(connection, "SELECT name FROM chores").scalars())


def add_chore(connection: Connection, name: str) -> None:
    execute(connection, "INSERT INTO chores VALUES (%(name)s) ON CONFLICT DO NOTHING", name=name)


def finish_chore(connection: Connection, name: str) -> None:
    execute(connection, "DELETE FROM chores WHERE name = %(name)s", name=name)


def is_retraining_due(connection: Connection) -> bool:
    """Comments may expire every night, and retraining more than weekly would cost too much."""
    query = """SELECT FROM chores, project WHERE name = %(name)s
               AND (retrained_at > now() - interval '7 days') IS NOT TRUE"""
    return bool(execute(connection, query, name=RETRAIN).rowcount)


def record_retraining(connection: Connection) -> None:
    finish_chore(connection, RETRAIN)
    execute(connection, "UPDATE project SET retrained_at = now()")
