"""Roles that can read the public views, and nothing else."""

import re
import secrets

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from db.connection import driver, execute
from db.errors import BelowlineError
from db.queries.snapshots import share_with_analysts


def add_analyst(connection: Connection, name: str) -> str | None:
    """The new role's password. A role that exists keeps its own, and gets the right to read."""
    if not re.fullmatch(r"[\w.-]{1,63}", name, re.ASCII):
        raise BelowlineError("A role's name takes up to 63 of a to z, digits, _, . and -.")
    role, database = sql.Identifier(name), driver(connection)
    exists = execute(
        connection, "SELECT FROM pg_roles WHERE rolname = %(name)s", name=name
    ).rowcount
    password = None if exists else secrets.token_hex(16)
    if password:
        verifier = database.pgconn.encrypt_password(password.encode(), name.encode()).decode()
        try:
            database.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(role, verifier))
        except psycopg.Error as error:
            raise BelowlineError(
                f"The role could not be made: {error.diag.message_primary}.\nHave an administrator "
                f"run CREATE ROLE {role.as_string()} LOGIN PASSWORD '...', then try again."
            ) from None
    grants = """GRANT USAGE ON SCHEMA public TO {0};
                GRANT SELECT ON ALL TABLES IN SCHEMA public TO {0};
                ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO {0}"""
    database.execute(sql.SQL(grants).format(role))
    share_with_analysts(connection)
    return password
