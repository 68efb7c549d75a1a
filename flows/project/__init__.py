"""A project's folder and its settings."""
