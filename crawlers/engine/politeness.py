"""The manners that Scrapy lacks: Crawl-delay, Retry-After, and an unreadable robots.txt."""

import asyncio
import time
from email.utils import parsedate_to_datetime
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

MAX_WAIT_SECONDS = 600
_SECONDS_AFTER_BARE_429 = 10


class Manners:
    """A crawl stays on one site, so one clock paces all of its requests."""

    def __init__(self, crawler: Crawler) -> None:
        self._own_delay = crawler.settings["BELOWLINE_SOURCE"].delay_seconds
        self._crawl_delay = 0.0
        self._last_request = self._paused_until = float("-inf")
        self._hosts_with_rules: set[str] = set()
        self._robots_trouble = "it leads off the site"
        crawler.signals.connect(self._read_rules, signals.robots_parsed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _read_rules(self, robotparser: RobotParser, request: Request, response: Response) -> None:
        # RFC 9309: no robots.txt allows everything, but one that cannot be read allows nothing.
        if response.status >= 500 or response.status == 429:
            self._robots_trouble = f"HTTP {response.status}"
            return
        self._hosts_with_rules.add(urlparse_cached(request).netloc)
        self._crawl_delay = max(self._crawl_delay, robotparser.crawl_delay("belowline") or 0)

    async def process_request(self, request: Request) -> None:
        has_rules = urlparse_cached(request).netloc in self._hosts_with_rules
        if not has_rules and not request.meta.get("dont_obey_robotstxt"):
            raise IgnoreRequest(f"the site's robots.txt could not be read ({self._robots_trouble})")
        delay = max(self._own_delay, self._crawl_delay)
        while (wait := max(self._last_request + delay, self._paused_until) - time.time()) > 0:
            if wait > MAX_WAIT_SECONDS:
                raise IgnoreRequest(f"the site asks for a pause of {wait:,.0f} s")
            await asyncio.sleep(wait)
        self._last_request = time.time()

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in (429, 503):
            header = (response.headers.get("Retry-After") or b"").decode("latin-1")
            otherwise = _SECONDS_AFTER_BARE_429 if response.status == 429 else 0
            self._paused_until = max(self._paused_until, _end_of_pause(header, otherwise))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get("is_robotstxt_request"):
            self._robots_trouble = str(exception) or type(exception).__name__


def _end_of_pause(retry_after: str, otherwise_seconds: float) -> float:
    if retry_after.strip().isdecimal():
        return time.time() + float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp()
    except ValueError:
        return time.time() + otherwise_seconds
