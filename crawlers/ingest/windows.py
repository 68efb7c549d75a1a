"""Some pages show only a thread's newest or best comments, and do not say so."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from crawlers.records.rows import Row

# Two that read "1 year ago" get dates that differ by the time it took to read them.
_SAME_TIME = timedelta(minutes=1)
# Among this many, the oldest may be an opening post or pinned, and so say nothing.
_FEWEST_WITH_A_PINNED_ONE = 5


class Shown(NamedTuple):
    created_at: datetime | None
    is_reply: bool

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(row.created_at, row.parent_external_id is not None)


def is_full(shown: int, shown_before: int) -> bool:
    """Whether a page that has new comments has kept its round length, as a "top 20" does."""
    return shown == shown_before and shown % 5 == 0


def out_of_view(missing: Mapping[str, Row], shown: list[Shown]) -> set[str]:
    """Those that newer comments may have pushed off the page, since no older one is left on it."""
    tops = [one for one in shown if not one.is_reply] or shown
    dates = sorted(one.created_at for one in tops if one.created_at)
    oldest = dates[len(dates) >= _FEWEST_WITH_A_PINNED_ONE] if dates else None
    began = {name: _beginning(name, missing) for name in missing}
    return {name for name, at in began.items() if not (oldest and at and at - oldest >= _SAME_TIME)}


def _beginning(name: str, missing: Mapping[str, Row]) -> datetime | None:
    """A reply leaves the page with the comment that it answers."""
    passed = {name}
    while (parent := missing[name].parent_external_id or "") in missing and parent not in passed:
        passed.add(name := parent)
    return missing[name].created_at
