"""Skips the comments in an export that readers never saw, unless they are wanted as labels."""

from typing import Any, Literal

from crawlers.records.rows import Skipped
from crawlers.records.sources import Source

Moderation = Literal["approved", "spam", "held", "trash"]


def moderated(
    comment: dict[str, Any], status: Moderation, source: Source
) -> dict[str, Any] | Skipped:
    if source.moderation_labels:
        return comment | {"labels": {"moderation": status}}
    return comment if status == "approved" else Skipped(status)
