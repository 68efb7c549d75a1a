"""The crawl frontier: which pages are due tonight, and what is remembered for later nights."""

import heapq
import time
import zlib
from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple, Self

_HOUR, _DAY = 3600, 86_400
# A thread is due once the time since its last visit is this share of the time it has been quiet.
_SHARE_OF_QUIET = 0.2
_UNDATED_THREAD_AGE, _UNDATED_PAGE_AGE = 30 * _DAY, 3650 * _DAY
_MAX_EXTRA_REQUESTS = 100
_VERSIONS_KEPT = 50
# A stored visit may have these fields under their former names.
_FORMER_NAMES = {"signs": "versions", "mark": "checkpoint", "rest": "paging"}

VisitKey = tuple[str, str]


class Link(NamedTuple):
    """Names a thread or listing, with what the page that links to it says about it."""

    kind: str
    # This is a URL, or the platform's id.
    address: str
    # This is any value that changes when the page does, such as its number of comments.
    version: object = None
    active_at: float | None = None
    depth: int = 1
    is_nightly: bool = False
    # If the listing has given the thread's comments itself, this is the thread's id.
    delivered_as: str | None = None

    @property
    def key(self) -> VisitKey:
        return self.kind, self.address


@dataclass
class Visit:
    """Tracks one thread or listing through all its pages, and from night to night.

    It is stored as JSON, so nothing in it may name a person or hold a key.
    """

    kind: str
    address: str
    depth: int = 0
    thread_id: str | None = None
    is_due: bool = True
    failures: int = 0
    visited_at: float | None = None
    active_at: float | None = None
    # These are checksums of the versions that links to it have shown.
    versions: list[int] = field(default_factory=list)
    requests: float = 1
    # The spider owns these two. The checkpoint lasts, and the notes go when the last page is read.
    checkpoint: Any = None
    notes: dict[str, Any] = field(default_factory=dict)
    # This says where paging broke off.
    paging: dict[str, Any] | None = None
    # The parent process takes these two from the stored comments.
    comments: int = 0
    last_comment_at: float | None = None

    @classmethod
    def from_stored(cls, state: dict[str, Any]) -> Self:
        return cls(**{_FORMER_NAMES.get(name, name): value for name, value in state.items()})

    @property
    def key(self) -> VisitKey:
        return self.kind, self.address

    def staleness(self, now: float) -> float:
        """Returns the time since the last visit, as a share of the time that it has been quiet."""
        age = _UNDATED_THREAD_AGE if self.comments else _UNDATED_PAGE_AGE
        active_at = self.last_comment_at or self.active_at or now - age
        return (now - (self.visited_at or 0) + _HOUR) / (max(now - active_at, 0) + _DAY)


class Frontier:
    """Hands out each due visit once a night: the nearest to the start first, and new before old."""

    def __init__(self, visits: Iterable[Visit]) -> None:
        self.visits = {visit.key: visit for visit in visits}
        self.waiting: set[VisitKey] = set()
        self._taken: set[VisitKey] = set()
        self._news: set[VisitKey] = set()
        self._unsent: dict[VisitKey, Visit] = {}
        self._queue: list[tuple[int, bool, int, Visit]] = []
        self._order = count()

    def add(self, link: Link) -> bool:
        """Queues the link's page if it is due. Returns whether it is new tonight or has changed."""
        key = link.key
        version = None if link.version is None else zlib.crc32(ascii(link.version).encode())
        visit = self.visits.get(key)
        if visit is None:
            visit = self.visits[key] = Visit(*key, link.depth, active_at=link.active_at)
            if link.delivered_as:
                visit.thread_id, visit.is_due = link.delivered_as, False
                visit.visited_at = time.time()
                self._taken.add(key)
        elif version is None or version in visit.versions:
            if link.is_nightly:
                self._enqueue(visit)
            return key in self._news
        if version is not None:
            visit.versions = [*visit.versions, version][-_VERSIONS_KEPT:]
        if key not in self._taken:
            visit.is_due = True
            self._enqueue(visit)
        self._news.add(key)
        self.save(visit)
        return True

    def plan(
        self, kinds: Collection[str], thread_kind: str, min_requests: int, everything: bool
    ) -> None:
        """Queues what earlier nights left over, and threads that may have changed unannounced."""
        now = time.time()
        known = [visit for visit in self.visits.values() if visit.kind in kinds]
        threads = [visit for visit in known if visit.kind == thread_kind and not visit.is_due]
        threads.sort(key=lambda visit: visit.staleness(now), reverse=True)
        for has_comments, minimum in ((True, min_requests), (False, min_requests // 2)):
            group = [visit for visit in threads if bool(visit.comments) == has_comments]
            tenth = sum(visit.requests for visit in group) / 10 * has_comments
            allowance = max(minimum, min(tenth, _MAX_EXTRA_REQUESTS))
            for visit in group:
                if everything or allowance > 0 or visit.staleness(now) >= _SHARE_OF_QUIET:
                    allowance -= visit.requests
                    self._enqueue(visit, is_old=True)
        for visit in known:
            if everything and not visit.is_due:
                # A capped night then hands it on, and a listing is read to its end.
                visit.is_due, visit.visited_at = True, None
                self.save(visit)
            if visit.is_due:
                self._enqueue(visit, is_old=True)

    def take(self) -> Visit | None:
        while self._queue:
            visit = heapq.heappop(self._queue)[-1]
            if visit.key in self.waiting:
                self.waiting.remove(visit.key)
                self._taken.add(visit.key)
                return visit
        return None

    def save(self, visit: Visit) -> None:
        """Has the visit stored with the next batch, unless a spider made it for tonight alone."""
        if self.visits.get(visit.key) is visit:
            self._unsent[visit.key] = visit

    def take_changes(self) -> list[Visit]:
        """Returns copies of the visits that have been saved since the last call."""
        changed, self._unsent = self._unsent, {}
        return list(map(copy, changed.values()))

    def _enqueue(self, visit: Visit, is_old: bool = False) -> None:
        if visit.key not in self._taken:
            self.waiting.add(visit.key)
            depth = min(visit.depth, 1) if visit.thread_id else visit.depth
            heapq.heappush(self._queue, (depth, is_old, next(self._order), visit))


def timestamp_of(iso: str | None) -> float | None:
    """Reads an ISO date. One without a zone is taken as UTC, which is enough to plan visits."""
    try:
        moment = datetime.fromisoformat(iso or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
