"""A view with its description, and wordings that many share."""

from typing import NamedTuple


class View(NamedTuple):
    name: str
    meaning: str
    source: str
    columns: dict[str, str]  # It maps what is selected to what that means.
    is_in_snapshots: bool = False

    @property
    def names(self) -> list[str]:
        """Returns the names of its columns."""
        return [expression.split()[-1].split(".")[-1] for expression in self.columns]


STATUS = "running, succeeded, degraded, failed or skipped."
RUN = "The run."
SOURCE = "The source's name in belowline.toml."

CURRENT = "JOIN models m ON m.id = model_id AND m.state = 'current'"
PROBABILITY = "CASE WHEN m.is_calibrated THEN p.probability END AS probability"
# Given a plain equality of names, the planner expects few rows and looks each one up by itself.
DISAGREEMENTS = f"""answers a JOIN (predictions p {CURRENT}) ON p.comment_id = a.comment_id
        AND CASE WHEN m.subject = a.classifier THEN p.label <> a.label END
    JOIN comments c ON c.id = a.comment_id
    WHERE lower(p.label) <> lower(a.label) AND c.deleted_at IS NULL"""
