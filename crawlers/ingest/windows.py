"""Tells deleted comments from those that a page of the newest or best ones has no room for."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from crawlers.records.rows import Row

# Two comments that read "1 year ago" get dates that differ by the time it took to read them.
_SAME_TIME = timedelta(minutes=1)
# Among this many, the oldest may be an opening post or pinned, and so say nothing.
_MIN_COMMENTS_FOR_PINNED = 5


class VisibleComment(NamedTuple):
    created_at: datetime | None
    is_reply: bool

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(row.created_at, row.parent_external_id is not None)


def is_full(shown: int, shown_before: int) -> bool:
    """Returns whether a page that has new comments keeps a round length, like a "top 20"."""
    return shown == shown_before and shown % 5 == 0


def out_of_view(missing: Mapping[str, Row], shown: list[VisibleComment]) -> set[str]:
    """Returns the missing comments that may have been pushed off, as no older one is shown."""
    tops = [comment for comment in shown if not comment.is_reply] or shown
    dates = sorted(comment.created_at for comment in tops if comment.created_at)
    oldest = dates[len(dates) >= _MIN_COMMENTS_FOR_PINNED] if dates else None
    roots = {name: _root_date(name, missing) for name in missing}
    return {name for name, at in roots.items() if not (oldest and at and at - oldest >= _SAME_TIME)}


def _root_date(name: str, missing: Mapping[str, Row]) -> datetime | None:
    """Returns the date of its topmost missing ancestor, with which a reply leaves the page."""
    passed = {name}
    while (parent := missing[name].parent_external_id or "") in missing and parent not in passed:
        passed.add(name := parent)
    return missing[name].created_at
