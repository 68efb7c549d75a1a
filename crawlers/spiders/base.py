"""What a spider is, and the night's work that all of them share."""

import asyncio
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from datetime import time as time_of_day
from typing import Any, ClassVar, NamedTuple
from zoneinfo import ZoneInfo

from scrapy.http import Response

from crawlers.engine.budget import CapReachedError
from crawlers.engine.fetching import Fetcher, FetchError
from crawlers.engine.frontier import Agenda, Lead, Visit
from crawlers.engine.paging import Delivery, Part, Walk
from crawlers.records.sources import Source
from db.errors import BelowlineError

WORKERS = 4
# A page that fails on this many nights is no longer tried on each.
_NIGHTS_TO_RETRY = 3
_FAILURES_IN_A_ROW = 10

Facts = dict[str, Any]


class Night(NamedTuple):
    source: Source
    fetch: Fetcher
    agenda: Agenda
    send: Callable[[list[Delivery]], None]


class Spider:
    """Each of `kinds` is a method that takes a visit and a place, and returns a `Part`."""

    name: ClassVar[str]
    title: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]
    # The kind that holds one thread, and is visited again for late replies and edits.
    thread_kind: ClassVar[str]
    # In requests. However quiet its threads are, each night looks at the likeliest few again.
    least_revisits: ClassVar[int] = 10
    # Ids from a page may be mere positions, and a comment may be missing from it by accident.
    is_exact: ClassVar[bool] = True
    # Of its own API, where that is not on the source's site.
    default_api: ClassVar[str | None] = None
    # The environment variable that holds the user's key, if the API needs one.
    key_variable: ClassVar[str] = ""

    def __init__(self, night: Night, facts: Facts) -> None:
        self.source, self.fetch, self.agenda, self._send = night
        self.facts = facts
        self.url = self.source.url or ""
        api: str = self.source.api_url or self.default_api or facts.get("api", "")
        self.api = api.rstrip("/")
        self.key = self.key_variable and self.fetch.secret(self.key_variable)
        self.problems: list[str] = []
        self.cap: str | None = None
        # What to tell the user if no comment comes.
        self.advice: str | None = None
        self.is_stopped = False
        self._failures_in_a_row = 0
        self._has_answered = False

    @classmethod
    def facts_from_address(cls, url: str) -> Facts | None:
        """What the spider needs to know, if the address alone shows that it is the right one."""
        return None

    @classmethod
    async def facts_from_page(cls, response: Response, fetch: Fetcher) -> Facts | None:
        return None

    def start(self) -> Iterable[Lead]:
        """The pages that are read every night."""
        raise NotImplementedError

    async def crawl(self) -> None:
        under_way: set[asyncio.Task[None]] = set()
        while True:
            while (
                len(under_way) < WORKERS and not self.is_stopped and (visit := self.agenda.take())
            ):
                under_way.add(asyncio.create_task(self.visit(visit)))
            if not under_way:
                return
            _, under_way = await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)

    async def visit(self, visit: Visit) -> None:
        try:
            await Walk(visit, self.agenda, self._send).run(self._step)
            self._failures_in_a_row = 0
        except CapReachedError as cap:
            self.cap, self.is_stopped = str(cap), True
        except Exception as error:  # A page that fails spares the others.
            self._note_failure(visit, error)

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        """Whether the failure is no sign of trouble with the source."""
        return error.is_dead_end and visit.depth > 0

    def bound(self, setting: str) -> datetime | None:
        """The first moment of `since`, or the last of `until`."""
        day = getattr(self.source, setting)
        clock = time_of_day.min if setting == "since" else time_of_day.max
        return day and datetime.combine(day, clock, ZoneInfo(self.source.timezone)).astimezone(UTC)

    def is_before_since(self, moment: float | None) -> bool:
        since = self.bound("since")
        return since is not None and moment is not None and moment < since.timestamp()

    async def _step(self, visit: Visit, place: Any) -> Part:
        part: Part = await getattr(self, visit.kind)(visit, place)
        self._has_answered = True
        if visit.kind == self.thread_kind and part.threads:
            visit.thread_id = part.threads[0].fields["thread_id"]
        return part

    def _note_failure(self, visit: Visit, error: Exception) -> None:
        if isinstance(error, FetchError) and self.is_harmless(visit, error):
            is_given_up = True
        else:
            surprise = f"{visit.address} could not be parsed ({type(error).__name__}: {error})"
            self.problems.append(str(error) if isinstance(error, BelowlineError) else surprise)
            visit.failures += self._has_answered  # An outage is no fault of the page's.
            self._failures_in_a_row += 1
            self.is_stopped |= self._failures_in_a_row >= _FAILURES_IN_A_ROW
            is_given_up = visit.failures >= _NIGHTS_TO_RETRY
        visit.is_due = not is_given_up
        if is_given_up:
            # What lies behind a listing's broken page would never be news, so it starts afresh.
            is_broken_listing = visit.rest and visit.depth == 0 and not visit.thread_id
            visit.visited_at, visit.rest = None if is_broken_listing else time.time(), None
        self.agenda.save(visit)
