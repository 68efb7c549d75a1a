"""Enforces a source's `max_pages`, `max_megabytes` and `max_minutes`."""

import time

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.errors import CapReachedError

CAP_STAT = "belowline/cap"


class CapsMiddleware(CrawlerComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._requests = self._bytes = 0
        self._started = time.monotonic()

    def process_request(self, request: Request) -> None:
        if request.meta.get("is_robotstxt_request"):
            return
        spent = {
            "max_pages": self._requests,
            "max_megabytes": self._bytes / 1e6,
            "max_minutes": (time.monotonic() - self._started) / 60,
        }
        for setting, amount in spent.items():
            if amount >= (cap := getattr(self.crawler.settings["BELOWLINE_SOURCE"], setting)):
                self.crawler.stats.set_value(CAP_STAT, reason := f"It reached {setting} = {cap:,g}")
                raise CapReachedError(reason)
        self._requests += 1

    def process_response(self, request: Request, response: Response) -> Response:
        self._bytes += len(response.body)
        return response
