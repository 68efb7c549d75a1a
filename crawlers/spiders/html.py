"""Any site that has its comments in its HTML."""

from typing import ClassVar

from scrapy.http import HtmlResponse, Response

from crawlers.engine.fetching import Fetcher, FetchError
from crawlers.engine.frontier import Lead, Visit, nightly, seconds_of
from crawlers.engine.paging import Part
from crawlers.html.discovery.listings import MAX_LISTING_BYTES
from crawlers.html.discovery.owners import Owners
from crawlers.html.discovery.scope import Scope
from crawlers.html.extraction import Page, read_page
from crawlers.html.pages import as_thread, script_advice
from crawlers.spiders.base import Facts, Night, Spider
from db.errors import BelowlineError

_SCRIPTED_PAGES_TO_GIVE_UP = 50


class Html(Spider):
    name = "html"
    title = "a site, read from its HTML"
    kinds: ClassVar[tuple[str, ...]] = ("page", "listing")
    thread_kind = "page"
    is_exact = False

    def __init__(self, night: Night, facts: Facts) -> None:
        super().__init__(night, facts)
        self.scope = Scope(self.url)
        self.owners = Owners(self.url, self.agenda.visits.values())
        self._has_comments = any(visit.comments for visit in self.agenda.visits.values())
        self._scripted_pages = 0

    @classmethod
    async def facts_from_page(cls, response: Response, fetch: Fetcher) -> Facts:
        return {}

    def start(self) -> list[Lead]:
        return [nightly("page", self.url)]

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        is_guess = not visit.thread_id and (visit.depth > 0 or visit.kind == "listing")
        is_shut = error.is_dead_end or error.status in (400, 401, 403, 405, 451)
        return (is_guess and is_shut) or super().is_harmless(visit, error)

    async def listing(self, visit: Visit, _: None) -> Part:
        response = await self.fetch.get(visit.address, meta={"download_maxsize": MAX_LISTING_BYTES})
        return Part(leads=self.scope.listed(visit, response))

    async def page(self, visit: Visit, later_page: str | None) -> Part:
        try:
            response = await self.fetch.page(
                later_page or visit.address, may_be_dead=bool(later_page)
            )
        except FetchError as error:
            if error.status == 403 and visit.depth > 0:
                await self._check_for_ban()
            raise
        if not isinstance(response, HtmlResponse):
            leads = self.scope.listed(visit, response) if response and visit.depth == 0 else []
            return Part(leads=leads, is_exhaustive=False)
        page = read_page(response.text, response.url, self.source.date_order)
        visit.active_at = seconds_of(page.published_at) or visit.active_at
        part = await self.read_thread(visit, response, page, is_first=later_page is None)
        is_thread = bool(part.threads or part.leads)

        is_start = visit.depth == 0 and not later_page
        may_be_lone = visit.depth == 0 and not self.scope.is_whole_site
        if may_be_lone and (is_thread or self.scope.is_lone_article(page)):
            return part
        leads = [*part.leads, *self.scope.links(visit, page)]
        leads += self.scope.listings(page, self.fetch.sitemaps) if is_start else []
        is_listing = not is_thread and self.scope.is_expanded(visit)
        more = self.scope.other_pages(page) if is_listing else part.more
        return part._replace(leads=leads, more=more)

    async def read_thread(
        self, visit: Visit, response: HtmlResponse, page: Page, is_first: bool
    ) -> Part:
        self._note_scripts(response, page)
        has_moved = is_first and visit.thread_id and response.meta.get("redirect_urls")
        if has_moved and self.owners.is_another_thread(visit, response.url, page):
            return Part(leads=[Lead("page", response.url)], is_exhaustive=False)
        has_comments = page.comments or (page.announced and page.published_at)
        if is_first and has_comments and (elsewhere := self.claim(visit, response, page)):
            return elsewhere
        if not visit.thread_id:
            return Part()
        thread = as_thread(page, visit.thread_id, visit.mark["url"])
        is_exhaustive = is_first or bool(page.comments)
        return Part([thread], more=self.scope.other_pages(page), is_exhaustive=is_exhaustive)

    def claim(self, visit: Visit, response: Response, page: Page) -> Part | None:
        """Where another visit owns the thread, news of this address are passed on to it."""
        owner = visit if visit.thread_id else self.owners.claim(visit, response.url, page)
        return None if owner is visit else Part(leads=[Lead(*owner.key, visit.signs or None)])

    async def _check_for_ban(self) -> None:
        """A forbidden page is passed over for good, which must not befall a whole site."""
        try:
            await self.fetch.get(self.url)
        except FetchError as error:
            raise BelowlineError(
                f"{error}. The site has begun to refuse the crawler: raise delay_seconds."
            ) from None

    def _note_scripts(self, response: HtmlResponse, page: Page) -> None:
        if page.comments:
            self._has_comments, self.advice = True, None
        elif page.script_system and not self._has_comments:
            self.advice = script_advice(page.script_system, response.text)
            self._scripted_pages += 1
            self.is_stopped |= self._scripted_pages >= _SCRIPTED_PAGES_TO_GIVE_UP
