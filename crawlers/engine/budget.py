"""The caps on one source's night."""

import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

CAP_STATISTIC = "belowline/cap"


class CapReachedError(IgnoreRequest):
    """The night is over for this source. The next one goes on from here."""


class Budget:
    def __init__(self, crawler: Crawler) -> None:
        self._source, self._statistics = crawler.settings["BELOWLINE_SOURCE"], crawler.stats
        self._requests = self._bytes = 0
        self._started = time.monotonic()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if request.meta.get("is_robotstxt_request"):
            return
        spent = {
            "max_pages": self._requests,
            "max_megabytes": self._bytes / 1e6,
            "max_minutes": (time.monotonic() - self._started) / 60,
        }
        for setting, amount in spent.items():
            if amount >= (cap := getattr(self._source, setting)):
                self._statistics.set_value(CAP_STATISTIC, why := f"It reached {setting} = {cap:,g}")
                raise CapReachedError(why)
        self._requests += 1

    def process_response(self, request: Request, response: Response) -> Response:
        self._bytes += len(response.body)
        return response
