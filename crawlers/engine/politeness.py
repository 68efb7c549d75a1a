"""Adds what Scrapy lacks: Crawl-delay, Retry-After, and respect for an unreadable robots.txt."""

import asyncio
import time
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.errors import DisallowedError, describe

MAX_WAIT_SECONDS = 600
_SECONDS_AFTER_BARE_429 = 10


class RobotsMiddleware(RobotsTxtMiddleware):
    """By RFC 9309, a missing robots.txt allows everything, and an unreadable one nothing."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._readable_hosts: set[str] = set()
        self._failure = "no answer"
        crawler.signals.connect(self._note_status, signals.robots_parsed)

    async def process_request(self, request: Request) -> None:  # type: ignore[override]
        try:
            await super().process_request(request)
        except IgnoreRequest as refusal:
            raise DisallowedError(*refusal.args) from None
        is_readable = urlparse_cached(request).netloc in self._readable_hosts
        if not is_readable and not request.meta.get("dont_obey_robotstxt"):
            raise IgnoreRequest(f"the site's robots.txt could not be read ({self._failure})")

    async def process_exception(self, request: Request, exception: Exception) -> None:  # type: ignore[override]
        if request.meta.get("is_robotstxt_request"):
            self._failure = describe(exception)
        await super().process_exception(request, exception)

    def _note_status(self, request: Request, response: Response) -> None:
        if response.status >= 500 or response.status == 429:
            self._failure = f"HTTP {response.status}"
        else:
            self._readable_hosts.add(urlparse_cached(request).netloc)


class DelayMiddleware(CrawlerComponent):
    """Spaces the requests. A crawl stays on one site, so one clock paces all of them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._delay: float = crawler.settings["BELOWLINE_SOURCE"].delay_seconds
        follows_detection = bool(crawler.settings["BELOWLINE_PREFETCHED"])
        self._last_request = time.time() if follows_detection else 0
        self._paused_until = 0.0
        crawler.signals.connect(self._read_crawl_delay, signals.robots_parsed)

    async def process_request(self, request: Request) -> None:
        while (wait := max(self._last_request + self._delay, self._paused_until) - time.time()) > 0:
            if wait > MAX_WAIT_SECONDS:
                raise IgnoreRequest(f"the site asks for a pause of {wait:,.0f} s")
            await asyncio.sleep(wait)
        self._last_request = time.time()

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in (429, 503):
            self._paused_until = max(self._paused_until, _end_of_pause(response))
        return response

    def _read_crawl_delay(self, robotparser: RobotParser) -> None:
        self._delay = max(self._delay, robotparser.crawl_delay("belowline") or 0)


def _end_of_pause(response: Response) -> float:
    retry_after = (response.headers.get("Retry-After") or b"").decode("latin-1")
    if retry_after.strip().isdecimal():
        return time.time() + float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp()
    except ValueError:
        return time.time() + (_SECONDS_AFTER_BARE_429 if response.status == 429 else 0)
