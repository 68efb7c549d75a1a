"""Finding, starting and connecting to Postgres."""
