"""What a crawl has to visit tonight, and what it remembers for later nights."""

import heapq
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

_HOUR, _DAY = 3600, 86_400
# A thread is due once the time since its last visit is this share of the time it has been quiet.
_SHARE_OF_QUIET = 0.2
_UNDATED_THREAD_AGE, _UNDATED_PAGE_AGE = 30 * _DAY, 3650 * _DAY
_MOST_EXTRA_REQUESTS = 100
_SIGNS_KEPT = 50


class Lead(NamedTuple):
    """What a listing says about a page. `kind` names the spider's method that reads it."""

    kind: str
    address: str
    # Whatever changes when the page does, such as its number of comments.
    sign: object = None
    active_at: float | None = None
    depth: int = 1
    is_nightly: bool = False
    # The listing itself has delivered this thread's comments.
    delivered_as: str | None = None


@dataclass
class Visit:
    """It is stored as it is, so nothing in it may name a person."""

    kind: str
    address: str
    depth: int = 0
    thread_id: str | None = None
    is_due: bool = True
    failures: int = 0
    visited_at: float | None = None
    active_at: float | None = None
    signs: list[int] = field(default_factory=list)
    requests: float = 1
    # The spider's own: `mark` is from the last complete visit, `notes` last until one is complete.
    mark: Any = None
    notes: dict[str, Any] = field(default_factory=dict)
    # Where paging broke off.
    rest: dict[str, Any] | None = None
    # From the stored comments.
    comments: int = 0
    last_comment_at: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.address

    def staleness(self, now: float) -> float:
        age = _UNDATED_THREAD_AGE if self.comments else _UNDATED_PAGE_AGE
        active_at = self.last_comment_at or self.active_at or now - age
        return (now - (self.visited_at or 0) + _HOUR) / (max(now - active_at, 0) + _DAY)


class Agenda:
    def __init__(self, visits: Iterable[Visit]) -> None:
        self.visits = {visit.key: visit for visit in visits}
        self._changed: dict[tuple[str, str], Visit] = {}
        self._news: set[tuple[str, str]] = set()
        self._taken: set[tuple[str, str]] = set()
        self._queue: list[tuple[int, bool, int, Visit]] = []
        self._order = count()

    def note(self, lead: Lead) -> bool:
        """Whether the page is new tonight, or has changed."""
        key = lead.kind, lead.address
        sign = None if lead.sign is None else zlib.crc32(ascii(lead.sign).encode())
        visit = self.visits.get(key)
        if visit is None:
            visit = self.visits[key] = Visit(*key, lead.depth, active_at=lead.active_at)
            if lead.delivered_as:
                visit.thread_id, visit.is_due = lead.delivered_as, False
                visit.visited_at = time.time()
                self._taken.add(key)
        elif sign is None or sign in visit.signs:
            if lead.is_nightly:
                self._enqueue(visit)
            return key in self._news
        if sign is not None:
            visit.signs = [*visit.signs, sign][-_SIGNS_KEPT:]
        if key not in self._taken:
            visit.is_due = True
            self._enqueue(visit)
        self._news.add(key)
        self.save(visit)
        return True

    def plan(
        self, kinds: Iterable[str], revisited: str, least_requests: int, everything: bool
    ) -> None:
        """Queues what earlier nights left over, and the pages that may have changed unannounced."""
        now = time.time()
        known = [visit for visit in self.visits.values() if visit.kind in set(kinds)]
        resting = [visit for visit in known if visit.kind == revisited and not visit.is_due]
        resting.sort(key=lambda visit: visit.staleness(now), reverse=True)
        for has_comments, least in ((True, least_requests), (False, least_requests // 2)):
            group = [visit for visit in resting if bool(visit.comments) == has_comments]
            tenth = sum(visit.requests for visit in group) / 10 * has_comments
            allowance = max(least, min(tenth, _MOST_EXTRA_REQUESTS))
            for visit in group:
                if everything or allowance > 0 or visit.staleness(now) >= _SHARE_OF_QUIET:
                    allowance -= visit.requests
                    self._enqueue(visit, is_left_over=True)
        for visit in known:
            if everything and not visit.is_due:
                # So that a capped night hands it on, and a listing is read to its end.
                visit.is_due, visit.visited_at = True, None
                self.save(visit)
            if visit.is_due:
                self._enqueue(visit, is_left_over=True)

    def take(self) -> Visit | None:
        """Each page once a night: the nearest to the start first, and the new before the old."""
        while self._queue:
            visit = heapq.heappop(self._queue)[-1]
            if visit.key not in self._taken:
                self._taken.add(visit.key)
                return visit
        return None

    def save(self, visit: Visit) -> None:
        if self.visits.get(visit.key) is visit:
            self._changed[visit.key] = visit

    def changes(self) -> list[Visit]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def _enqueue(self, visit: Visit, is_left_over: bool = False) -> None:
        depth = min(visit.depth, 1) if visit.thread_id else visit.depth
        heapq.heappush(self._queue, (depth, is_left_over, next(self._order), visit))


def nightly(kind: str, address: str) -> Lead:
    return Lead(kind, address, depth=0, is_nightly=True)


def seconds_of(iso: str | None) -> float | None:
    """Good enough for planning visits: a date without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(iso or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
