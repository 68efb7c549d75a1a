"""Backups: belowline's tables as COPY text, and all else in the database through pg_dump."""
