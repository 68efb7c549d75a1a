"""What the database knows of the project as a whole."""

from sqlalchemy import Connection

from db.connection import execute


def key_fingerprint(connection: Connection) -> str | None:
    """That of the secret key which has made the stored pseudonyms; None before the first run."""
    return execute(connection, "SELECT key_fingerprint FROM project").scalar()


def remember_key(connection: Connection, fingerprint: str) -> None:
    first = "INSERT INTO project SELECT %(fingerprint)s WHERE NOT EXISTS (TABLE project)"
    execute(connection, f"{first} ON CONFLICT DO NOTHING", fingerprint=fingerprint)
