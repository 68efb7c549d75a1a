"""Decides which of the pages that a site names belong to a source."""

import re
import time
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from scrapy.http import Response

from crawlers.engine.frontier import Link, Visit
from crawlers.engine.offsite import is_on_site
from crawlers.html.discovery.links import may_be_thread, normalize_url, section_of
from crawlers.html.discovery.listings import read_listing
from crawlers.html.extraction import Page, without_paging

# This counts links from the start or a thread. Without it, a calendar would lead on for ever.
_MAX_DEPTH = 4
_COUNT = re.compile(r"\W*\d+\W*|\d+ (?:comment|kommentar|repl|antwort|response|beitr)\w*", re.I)
_LISTS_NO_THREADS = re.compile(r"[/_-](?:taxonomies|users|authors?|tags?|category)[_.-]")


class CrawlScope:
    """Covers what the start page links to, and whatever lies below its address."""

    def __init__(self, start_url: str) -> None:
        self._start_url, self._normal_start = start_url, normalize_url(start_url)
        self._section = section_of(self._normal_start or start_url)
        start = urlsplit(start_url)
        self.is_whole_site = start.path in ("", "/") and not start.query

    def follows_links_of(self, visit: Visit) -> bool:
        return visit.depth == 0 or self._is_below(visit.address)

    def is_lone_article(self, page: Page) -> bool:
        """Returns whether the start page, though it has no comments, is no listing either."""
        addresses = (self._thread_address(href) for href, _ in page.links)
        below = {url for url in addresses if url and self._is_below(url)} - {self._normal_start}
        return bool(page.published_at or page.script_system) and not (below or page.other_pages)

    def page_links(self, visit: Visit, page: Page) -> Iterator[Link]:
        is_start = visit.depth == 0
        depth = 1 if is_start else 2 if visit.thread_id else visit.depth + 1
        if depth > _MAX_DEPTH or not self.follows_links_of(visit):
            return
        for href, words in page.links:
            url = self._thread_address(href)
            is_known = url in (visit.address, self._normal_start)
            if url and not is_known and (is_start or self._is_below(url)):
                # A front page that says "12 comments" shows when a thread has grown.
                version = words if is_start and _COUNT.fullmatch(words) else None
                yield Link("page", url, version, time.time() if is_start else None, depth)

    def other_pages(self, page: Page) -> list[str]:
        # A comment's own link leads to this very page, perhaps under another address.
        here = {(comment.url or "").partition("#")[0] for comment in page.comments[-1:]}
        urls = (normalize_url(href) for href in page.other_pages if href not in here)
        return [url for url in urls if url and is_on_site(url, self._start_url)]

    def listings(self, page: Page, sitemaps: list[str]) -> Iterator[Link]:
        feeds = filter(self._is_below, filter(None, map(normalize_url, page.feeds)))
        for url in (*feeds, *(sitemaps or [urljoin(self._start_url, "/sitemap.xml")])):
            if is_on_site(url, self._start_url):
                yield Link("listing", url, depth=0, is_nightly=True)

    def listed_links(self, visit: Visit, response: Response) -> Iterator[Link]:
        # A sitemap that the user has named is wanted whole.
        is_named = visit.kind == "page" or self._start_url.endswith((".xml", ".gz"))
        for entry in read_listing(response.body, response.url):
            if entry.tag == "sitemap":
                is_wanted = is_on_site(entry.url, self._start_url)
                if is_wanted and not _LISTS_NO_THREADS.search(urlsplit(entry.url).path):
                    is_nightly = not entry.version
                    yield Link("listing", entry.url, entry.version, depth=0, is_nightly=is_nightly)
            elif (url := self._thread_address(entry.url)) and (
                is_named or entry.tag != "url" or self._is_below(url)
            ):
                yield Link("page", url, entry.version, entry.changed_at)

    def _is_below(self, url: str) -> bool:
        return urlsplit(url).path.startswith(self._section)

    def _thread_address(self, href: str) -> str | None:
        url = normalize_url(href)
        is_wanted = url and is_on_site(url, self._start_url) and may_be_thread(url)
        return without_paging(url) if url and is_wanted else None
