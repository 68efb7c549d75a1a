"""Alembic's entry point. It works in the caller's transaction, so an upgrade is all or nothing."""

from alembic import context

from db.connection import SCHEMA

context.configure(context.config.attributes["connection"], version_table_schema=SCHEMA)
context.run_migrations()
