"""What every spider shares: following links within bounds, and keeping track of what failed."""

from collections.abc import Callable, Iterator
from typing import Any

import scrapy
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure
from w3lib.url import canonicalize_url

from crawlers.sources import Source
from crawlers.web.bounds import is_on_site


class SiteSpider(scrapy.Spider):
    """A failed crawl still exits 0, so `problems` is what it is judged by."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.start_url = source.url or ""
        self.problems: list[str] = []
        self._followed: set[str] = set()
        self._is_capped = False

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Any:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider._note_bug, signals.spider_error)
        return spider

    def follow(
        self, url: str, callback: Callable[..., Any], **context: object
    ) -> Iterator[Request]:
        """A request for the page, unless it is off the site, already followed or past the cap."""
        if not is_on_site(url, self.start_url):
            return
        if (page := f"{callback.__name__} {canonicalize_url(url)}") in self._followed:
            return
        if len(self._followed) < self.source.max_pages:
            self._followed.add(page)
            yield Request(
                url, callback, errback=self._note_failure, cb_kwargs=context, dont_filter=True
            )
        elif not self._is_capped:
            self._is_capped = True
            self.problems.append(
                f"It has more than {self.source.max_pages:,} pages: raise max_pages"
            )

    def _note_failure(self, failure: Failure) -> None:
        request: Request = failure.request  # type: ignore[attr-defined]
        url = request.meta.get("redirect_urls", [request.url])[0]
        error = failure.value
        cause = f"HTTP {error.response.status}" if isinstance(error, HttpError) else str(error)
        # Dead links, forbidden pages and links that leave are part of any healthy site.
        is_normal = cause.startswith(
            ("HTTP 404", "HTTP 410", "Forbidden by robots", "it leads off")
        )
        if not is_normal or len(self._followed) == 1:
            self.problems.append(f"{url}: {cause or type(error).__name__}")

    def _note_bug(self, failure: Failure, response: Response) -> None:
        self.problems.append(f"{response.url} could not be parsed: {failure.getErrorMessage()}")
