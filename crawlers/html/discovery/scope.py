"""Which of the pages that a site names belong to a source."""

import re
import time
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from scrapy.http import Response

from crawlers.engine.frontier import Lead, Visit, nightly
from crawlers.engine.offsite import is_on_site
from crawlers.html.discovery.links import may_be_thread, section_of, tidy
from crawlers.html.discovery.listings import read_listing
from crawlers.html.extraction import Page, without_paging

# Links from the start or from a thread. Without a limit, a calendar would lead on for ever.
_MAX_DEPTH = 4
_COUNT = re.compile(r"\W*\d+\W*|\d+ (?:comment|kommentar|repl|antwort|response|beitr)\w*", re.I)
_LISTS_NO_THREADS = re.compile(r"[/_-](?:taxonomies|users|authors?|tags?|category)[_.-]")


class Scope:
    """What the start page links to, and whatever lies below its address."""

    def __init__(self, start_url: str) -> None:
        self._start_url, self._tidy_start = start_url, tidy(start_url)
        self._section = section_of(self._tidy_start or start_url)
        start = urlsplit(start_url)
        self.is_whole_site = start.path in ("", "/") and not start.query

    def is_expanded(self, visit: Visit) -> bool:
        return visit.depth == 0 or self._is_below(visit.address)

    def is_lone_article(self, page: Page) -> bool:
        """Whether the start page, though it has no comments, is no listing either."""
        addresses = (self._thread_address(href) for href, _ in page.links)
        below = {url for url in addresses if url and self._is_below(url)} - {self._tidy_start}
        return bool(page.published_at or page.script_system) and not (below or page.other_pages)

    def links(self, visit: Visit, page: Page) -> Iterator[Lead]:
        is_start = visit.depth == 0
        depth = 1 if is_start else 2 if visit.thread_id else visit.depth + 1
        if depth > _MAX_DEPTH or not self.is_expanded(visit):
            return
        for href, words in page.links:
            url = self._thread_address(href)
            if (
                url
                and url not in (visit.address, self._tidy_start)
                and (is_start or self._is_below(url))
            ):
                # A front page that says "12 comments" shows when a thread has grown.
                sign = words if is_start and _COUNT.fullmatch(words) else None
                yield Lead("page", url, sign, time.time() if is_start else None, depth)

    def other_pages(self, page: Page) -> list[str]:
        # Where its comments' own links lead is this very page, under another address.
        here = {(comment.url or "").partition("#")[0] for comment in page.comments[-1:]}
        urls = (tidy(href) for href in page.other_pages if href not in here)
        return [url for url in urls if url and is_on_site(url, self._start_url)]

    def listings(self, page: Page, sitemaps: list[str]) -> Iterator[Lead]:
        feeds = filter(self._is_below, filter(None, map(tidy, page.feeds)))
        for url in (*feeds, *(sitemaps or [urljoin(self._start_url, "/sitemap.xml")])):
            if is_on_site(url, self._start_url):
                yield nightly("listing", url)

    def listed(self, visit: Visit, response: Response) -> Iterator[Lead]:
        # A sitemap that the user has named is wanted whole.
        is_named = visit.kind == "page" or self._start_url.endswith((".xml", ".gz"))
        for entry in read_listing(response.body, response.url):
            if entry.tag == "sitemap":
                is_wanted = is_on_site(entry.url, self._start_url)
                if is_wanted and not _LISTS_NO_THREADS.search(urlsplit(entry.url).path):
                    yield Lead("listing", entry.url, entry.sign, depth=0, is_nightly=not entry.sign)
            elif (url := self._thread_address(entry.url)) and (
                is_named or entry.tag != "url" or self._is_below(url)
            ):
                yield Lead("page", url, entry.sign, entry.changed_at)

    def _is_below(self, url: str) -> bool:
        return urlsplit(url).path.startswith(self._section)

    def _thread_address(self, href: str) -> str | None:
        url = tidy(href)
        is_wanted = url and is_on_site(url, self._start_url) and may_be_thread(url)
        return without_paging(url) if url and is_wanted else None
