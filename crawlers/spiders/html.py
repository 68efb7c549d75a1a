"""Reads any site that has its comments in its HTML."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, ClassVar

from scrapy import Request, signals
from scrapy.http import HtmlResponse, Response
from scrapy.robotstxt import RobotParser
from twisted.python.failure import Failure

from crawlers.engine.errors import DeadLinkError, FetchError
from crawlers.engine.frontier import Link, Visit, timestamp_of
from crawlers.engine.items import Incomplete
from crawlers.engine.spider import CommentSpider, Output, Target
from crawlers.html.discovery.duplicates import ThreadIndex
from crawlers.html.discovery.listings import MAX_LISTING_BYTES
from crawlers.html.discovery.scope import CrawlScope
from crawlers.html.extraction import Page, read_page
from crawlers.html.pages import as_thread, script_advice
from db.errors import BelowlineError

_SCRIPTED_PAGES_TO_GIVE_UP = 50


class HtmlSpider(CommentSpider):
    name = "html"
    title = "a site, read from its HTML"
    # A listing is a sitemap or a feed. Any page may turn out to be a thread.
    kinds: ClassVar[tuple[str, ...]] = ("page", "listing")
    thread_kind = "page"
    is_exact = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._scope = CrawlScope(self.url)
        self._threads = ThreadIndex(self.url, self.frontier.visits.values())
        self._sitemaps: list[str] = []
        self._has_comments = any(visit.comments for visit in self.frontier.visits.values())
        self._scripted_pages = 0

    @classmethod
    async def match_page(cls, response: Response) -> Target:
        return {}

    async def start(self) -> AsyncIterator[Request]:
        self.crawler.signals.connect(self._note_sitemaps, signals.robots_parsed)
        yield self.follow(self.start_link())

    def start_link(self) -> Link:
        return Link("page", self.url)

    def request_listing(self, url: str, page: None) -> Request:
        return Request(url, self.parse_listing, meta={"download_maxsize": MAX_LISTING_BYTES})

    def parse_listing(self, response: Response) -> Iterator[Output]:
        yield from map(self.follow, self._scope.listed_links(response.meta["visit"], response))

    def request_page(self, url: str, page: Any) -> Request:
        return Request(page or url, self.parse_page, errback=self._check_for_ban)

    async def parse_page(self, response: Response) -> AsyncIterator[Output]:
        visit = response.meta["visit"]
        if isinstance(response, HtmlResponse):
            page = read_page(response.text, response.url, self.source.date_order)
            visit.active_at = timestamp_of(page.published_at) or visit.active_at
            output = await self.read_thread(response, page)
            output += self._discover(response, page, is_thread=bool(output))
        else:
            output = [Incomplete(), *(self.parse_listing(response) if visit.depth == 0 else ())]
        for entry in output:
            yield entry

    async def read_thread(self, response: HtmlResponse, page: Page) -> list[Output]:
        """Returns the page's thread and its further pages, or nothing if it has no thread."""
        visit, is_first = response.meta["visit"], response.meta["page"] is None
        self._note_scripts(response, page)
        has_moved = is_first and visit.thread_id and response.meta.get("redirect_urls")
        if has_moved and self._threads.is_another_thread(visit, response.url, page):
            return [self.follow(Link("page", response.url))]
        has_comments = page.comments or (page.announced and page.published_at)
        if is_first and has_comments and (original := self.link_to_original(response, page)):
            return [original]
        if not visit.thread_id:
            return []
        thread = as_thread(page, visit.thread_id, visit.checkpoint["url"])
        gaps = [] if is_first or page.comments else [Incomplete()]
        return [thread, *gaps, *self._other_pages(response, page)]

    def link_to_original(self, response: Response, page: Page) -> Request | None:
        """Registers the page's thread. If another visit has it, returns the link to that one."""
        visit = response.meta["visit"]
        first = visit if visit.thread_id else self._threads.register(visit, response.url, page)
        link = Link(first.kind, first.address, visit.versions or None)
        return None if first is visit else self.follow(link)

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        is_guess = not visit.thread_id and (visit.depth > 0 or visit.kind == "listing")
        is_refused = isinstance(error, DeadLinkError) or error.status in (400, 401, 403, 405, 451)
        return (is_guess and is_refused) or super().is_harmless(visit, error)

    def _discover(self, response: Response, page: Page, is_thread: bool) -> Iterator[Request]:
        visit, scope = response.meta["visit"], self._scope
        may_be_lone = visit.depth == 0 and not scope.is_whole_site
        if may_be_lone and (is_thread or scope.is_lone_article(page)):
            return
        yield from map(self.follow, scope.page_links(visit, page))
        if visit.depth == 0 and response.meta["page"] is None:
            yield from map(self.follow, scope.listings(page, self._sitemaps))
        if not is_thread and scope.follows_links_of(visit):
            yield from self._other_pages(response, page)

    def _other_pages(self, response: Response, page: Page) -> Iterator[Request]:
        for url in self._scope.other_pages(page):
            yield self.next_page(response, url, is_certain=False)

    async def _check_for_ban(self, failure: Failure) -> list[Output]:
        """A forbidden page is passed over for good, which must not happen to a whole site."""
        visit, error = failure.request.meta["visit"], failure.value  # type: ignore[attr-defined]
        if isinstance(error, FetchError) and error.status == 403 and visit.depth > 0:
            try:
                await Request(self.url)
            except FetchError as refusal:
                raise BelowlineError(
                    f"{refusal}. The site has begun to refuse the crawler: raise delay_seconds."
                ) from None
        return list(self.skip_dead_page(failure))

    def _note_sitemaps(self, robotparser: RobotParser) -> None:
        self._sitemaps += robotparser.sitemaps()

    def _note_scripts(self, response: HtmlResponse, page: Page) -> None:
        if page.comments:
            self._has_comments, self.report.advice = True, None
        elif page.script_system and not self._has_comments:
            self.report.advice = script_advice(page.script_system, response.text)
            self._scripted_pages += 1
            self.is_stopped |= self._scripted_pages >= _SCRIPTED_PAGES_TO_GIVE_UP
