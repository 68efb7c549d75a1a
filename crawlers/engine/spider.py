"""The base class of every spider that keeps its progress from night to night."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time
from typing import Any, ClassVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawlers.engine.errors import CapReachedError, DeadLinkError, FetchError
from crawlers.engine.frontier import Frontier, Link, Visit
from crawlers.engine.items import Checkpoint, Incomplete, ThreadItem
from crawlers.engine.messages import CrawlReport
from crawlers.engine.settings import FETCH_SETTINGS, FRONTIER_SETTINGS
from crawlers.records.sources import Source
from db.errors import BelowlineError

# A target says what a source's address names on its platform, such as one video. It is stored.
Target = dict[str, Any]
Output = Request | ThreadItem | Incomplete | Checkpoint


class CommentSpider(Spider):
    """A Scrapy spider whose requests are scheduled by the frontier.

    Each of `kinds` is a kind of thread or listing, and has the callback `parse_KIND`. What `start`
    yields is read every night. A callback finds its `visit` and `page` in `response.meta`, and
    yields the items of `crawlers.engine.items` and requests:

    - one with the callback of its own kind asks for the visit's next page;
    - one with the callback of another kind links to a thread or listing, which is read if due;
    - one with any other callback is part of the current page, as is one that it awaits.

    The frontier stores no request, only its kind, address and page. By default those two are URLs.
    A spider that needs more than a GET of them defines `request_KIND(address, page)`, and builds
    its requests through `follow` and `next_page`. A request that fails raises `FetchError`.
    """

    # The user is told that this was found at the address.
    title: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]
    # This kind holds one thread, and is visited again for late replies and edits.
    thread_kind: ClassVar[str]
    # Each night spends at least this many requests on known threads, however quiet they are.
    min_revisits: ClassVar[int] = 10
    max_open_visits: ClassVar[int] = 4
    # This is false where ids may be mere positions, and comments may be missing by accident.
    is_exact: ClassVar[bool] = True
    # This is the address of the platform's API, where that is not on the source's site.
    default_api: ClassVar[str | None] = None
    # This environment variable holds the user's key, if the API needs one.
    key_variable: ClassVar[str] = ""

    def __init__(
        self, source: Source, frontier: Frontier, target: Target, is_recrawl: bool = False
    ) -> None:
        super().__init__()
        self.source, self.frontier, self.target = source, frontier, target
        self.is_recrawl = is_recrawl
        self.url = source.url or ""
        self.api: str = (source.api_url or self.default_api or target.get("api", "")).rstrip("/")
        self.keys = {variable: read_key(variable) for variable in self.key_variables()}
        zone = ZoneInfo(source.timezone)
        self.since, self.until = (
            datetime.combine(day, clock, zone).astimezone(UTC) if day else None
            for day, clock in ((source.since, time.min), (source.until, time.max))
        )
        self.report = CrawlReport()
        # Once this is set, the open visits go on and no other begins.
        self.is_stopped = False

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        for name, value in (FETCH_SETTINGS | FRONTIER_SETTINGS).items():
            merged = settings.getdict(name) | value if isinstance(value, dict) else value
            settings.set(name, merged, priority="spider")

    @classmethod
    def match_url(cls, url: str) -> Target | None:
        """Returns the target, if the address alone shows that this is the right spider."""
        return None

    @classmethod
    async def match_page(cls, response: Response) -> Target | None:
        """Returns the target, if the page shows that this is the right spider."""
        return None

    def key_variables(self) -> Iterable[str]:
        return [self.key_variable] if self.key_variable else []

    def follow(self, link: Link) -> Request:
        """Returns the request that links to a thread or listing."""
        request = self.build_request(link.kind, link.address, None)
        request.meta["link"] = link
        return request

    def next_page(
        self, response: Response, page: Any, dont_filter: bool = False, is_certain: bool = True
    ) -> Request:
        """Returns the request for a further page of the same visit. `page` is any JSON value.

        Paging stops at a page that brings nothing new, unless `dont_filter` is set. If it stops
        though the next page `is_certain` to exist, the visit is incomplete.
        """
        visit = response.meta["visit"]
        request = self.build_request(visit.kind, visit.address, page)
        request.meta.update(page=page, is_certain=is_certain)
        request.dont_filter = dont_filter
        return request

    def build_request(self, kind: str, address: str, page: Any) -> Request:
        """Builds the request for one page of a visit. The first page is None."""
        if build := getattr(self, f"request_{kind}", None):
            request: Request = build(address, page)
            return request
        return Request(page or address, getattr(self, f"parse_{kind}"), errback=self.skip_dead_page)

    def skip_dead_page(self, failure: Failure) -> Iterator[Output]:
        """This errback lets a visit go on past a later page that is a dead link."""
        request = failure.request  # type: ignore[attr-defined]
        if request.meta["page"] is None or not isinstance(failure.value, DeadLinkError):
            failure.raiseException()
        yield Incomplete()

    def next_visit(self) -> Visit | None:
        """The scheduler calls this whenever fewer than `max_open_visits` are open."""
        return self.frontier.take()

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        """Returns whether a visit that failed so is passed over without a report."""
        return isinstance(error, DeadLinkError) and visit.depth > 0

    def is_before_since(self, timestamp: float | None) -> bool:
        return bool(self.since and timestamp is not None and timestamp < self.since.timestamp())

    def report_error(self, address: str, error: Exception) -> None:
        """Adds a cap or a problem to the report. A cap or `CloseSpider` stops the crawl."""
        if isinstance(error, CapReachedError):
            self.report.cap = str(error)
        elif isinstance(error, BelowlineError):
            self.report.problems.append(str(error))
        elif not isinstance(error, CloseSpider):
            cause = f"{type(error).__name__}: {error}"
            self.report.problems.append(f"{address} could not be parsed ({cause})")
        self.is_stopped |= isinstance(error, CapReachedError | CloseSpider)


def read_key(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        raise BelowlineError(f"It needs a key: put yours in the environment variable {variable}.")
    return key


def api_request(url: str, query: dict[str, Any] | None = None, **options: Any) -> Request:
    """Builds a request for JSON. Parameters that are None are left out of the query."""
    if given := {name: value for name, value in (query or {}).items() if value is not None}:
        url += ("&" if "?" in url else "?") + urlencode(given, doseq=True, safe=",")
    request = Request(url, **options)
    # Scrapy asks for HTML, and some APIs then answer with a page for people.
    request.headers.setdefault("Accept", "application/json, */*;q=0.1")
    return request
