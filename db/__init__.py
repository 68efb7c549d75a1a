"""Postgres: the server, the schema and every query."""
