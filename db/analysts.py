"""Roles that can read the public views, and nothing else."""

import re
import secrets

import psycopg
from psycopg import sql
from sqlalchemy import Connection

from db.connection import driver, execute
from db.errors import BelowlineError
from db.queries import snapshots
from db.schema.views import VIEWS


def add_analyst(connection: Connection, name: str) -> str | None:
    """Returns the new role's password. A role that exists keeps its own, and may now read."""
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
    share(connection, [role.as_string()])
    return password


def readers(connection: Connection) -> list[str]:
    """Returns the roles, quoted, that have been granted the view `comments`."""
    query = """SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
               WHERE oid = 'public.comments'::regclass AND privilege_type = 'SELECT'
                 AND grantee NOT IN (0, relowner)"""
    return list(execute(connection, query).scalars())


def share(connection: Connection, roles: list[str]) -> None:
    """Grants our views and the snapshots. The user's own tables are theirs to share."""
    views, schemas = ", ".join(f"public.{v.name}" for v in VIEWS), snapshots.schemas(connection)
    granted = [f"USAGE ON SCHEMA {', '.join(['public', *schemas])}", f"SELECT ON {views}"]
    granted += [f"SELECT ON ALL TABLES IN SCHEMA {schema}" for schema in schemas]
    for what in granted if roles else []:
        driver(connection).execute(f"GRANT {what} TO {', '.join(roles)}")
