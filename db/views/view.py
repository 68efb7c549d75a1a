"""A view with its description, and wordings that many share."""

from typing import NamedTuple


class View(NamedTuple):
    name: str
    meaning: str
    source: str
    columns: dict[str, str]  # From what is selected to what it means.


STATUS = "running, succeeded, degraded, failed or skipped."
RUN = "The run."
SOURCE = "The source's name in belowline.toml."

CURRENT = "JOIN models m ON m.id = model_id AND m.state = 'current'"
DISAGREEMENTS = """answers a JOIN models m ON m.subject = a.classifier AND m.state = 'current'
    JOIN predictions p ON (p.model_id, p.comment_id) = (m.id, a.comment_id)
    JOIN comments c ON c.id = a.comment_id
    WHERE lower(p.label) <> lower(a.label) AND c.deleted_at IS NULL"""
