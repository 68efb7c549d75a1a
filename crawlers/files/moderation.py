"""Exports hold comments that readers never saw. They stay out, unless wanted as labels."""

from typing import Any, Literal

from crawlers.records.rows import Skipped
from crawlers.records.sources import Source

Verdict = Literal["approved", "spam", "held", "trash"]


def moderated(
    comment: dict[str, Any], verdict: Verdict, source: Source
) -> dict[str, Any] | Skipped:
    if source.moderation_labels:
        return comment | {"labels": {"moderation": verdict}}
    return comment if verdict == "approved" else Skipped(verdict)
