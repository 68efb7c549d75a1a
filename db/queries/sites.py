"""Sites whose exports give their users a number in place of a name."""

from sqlalchemy import Connection

from db.connection import execute


def is_in_pseudonyms(connection: Connection, site: str) -> bool:
    """Notes the site. Those that release 0.1.0 has read keep the pseudonyms that they have."""
    execute(connection, "INSERT INTO sites VALUES (%(site)s) ON CONFLICT DO NOTHING", site=site)
    query = "SELECT is_in_pseudonyms FROM sites WHERE name = %(site)s"
    return bool(execute(connection, query, site=site).scalar())


def in_pseudonyms(connection: Connection) -> list[str]:
    query = "SELECT name FROM sites WHERE is_in_pseudonyms ORDER BY name"
    return list(execute(connection, query).scalars())
