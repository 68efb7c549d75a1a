"""Spares a site the requests that platform detection has just made."""

from scrapy import Request
from scrapy.http import Response

from crawlers.engine.component import CrawlerComponent


class PrefetchedMiddleware(CrawlerComponent):
    """Answers a request from BELOWLINE_PREFETCHED, once for each URL."""

    def process_request(self, request: Request) -> Response | None:
        prefetched: dict[str, Response] = self.crawler.settings["BELOWLINE_PREFETCHED"]
        return prefetched.pop(request.url, None)
