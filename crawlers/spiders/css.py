"""A site whose pages a `css` table in belowline.toml describes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from parsel import Selector
from scrapy.http import TextResponse

from crawlers.engine.fetching import FetchError
from crawlers.engine.frontier import Lead, Visit, nightly
from crawlers.engine.offsite import is_on_site
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.html.discovery.links import tidy
from crawlers.ingest.page_ids import with_ids
from crawlers.records.addresses import thread_id_of
from crawlers.records.recipes import CssRecipe
from crawlers.spiders.base import Facts, Night, Spider

_COMMENT_FIELDS = ("comment_id", "parent_id", "author", "created_at", "title", "rating", "url")


class Css(Spider):
    name = "css"
    title = "a site, read by its `css` recipe"
    kinds = ("index", "thread")
    thread_kind = "thread"
    is_exact = False

    def __init__(self, night: Night, facts: Facts) -> None:
        super().__init__(night, facts)
        assert self.source.css
        self._css = self.source.css
        self._owners = {visit.thread_id: visit for visit in self.agenda.visits.values()}
        self.advice = "No comments came: its selectors match nothing."

    def start(self) -> list[Lead]:
        return [nightly("index" if self._css.threads else "thread", self.url)]

    async def index(self, visit: Visit, later_page: str | None) -> Part:
        response = await self.fetch.page(later_page or visit.address, may_be_dead=bool(later_page))
        if not isinstance(response, TextResponse):
            return Part()
        links = list(self._links(response, self._css.threads))
        if not links and not later_page:
            raise FetchError(response.url, "the selector `threads` finds no link")
        leads = [
            Lead("thread", url, active_at=None if later_page else time.time()) for url in links
        ]
        return Part(leads=leads, more=list(self._links(response, self._css.next_listing)))

    async def thread(self, visit: Visit, later_page: str | None) -> Part:
        response = await self.fetch.page(later_page or visit.address, may_be_dead=bool(later_page))
        if not isinstance(response, TextResponse):
            return Part(is_exhaustive=False)
        css, page, url = self._css, response.selector, tidy(response.url) or response.url
        named = first_value(page, css.thread_id) or thread_id_of(url)
        thread_id = visit.thread_id or named
        if named != thread_id and not later_page and response.meta.get("redirect_urls"):
            return Part(leads=[Lead("thread", url)], is_exhaustive=False)  # It was merged or moved.
        if self._owners.setdefault(thread_id, visit) is not visit:
            return Part()  # Another address leads to the same thread.
        visit.thread_id = thread_id
        fields = {
            "thread_id": thread_id,
            "thread_url": url,
            "thread_title": first_value(page, css.thread_title),
            "thread_author": first_value(page, css.thread_author),
        }
        more = list(self._links(response, css.next_page))
        comments = _comments(response, css)
        return Part(
            [Thread(fields, comments)], more=more, is_exhaustive=bool(comments or not later_page)
        )

    def _links(self, response: TextResponse, selector: str | None) -> Iterator[str]:
        for match in response.css(selector) if selector else []:
            href = match.root if isinstance(match.root, str) else match.xpath(".//@href").get()
            with suppress(ValueError):
                url = href and tidy(response.urljoin(href.strip()))
                if url and is_on_site(url, self.url):
                    yield url


def _comments(response: TextResponse, css: CssRecipe) -> list[Comment]:
    boxes = response.css(css.comment)
    found: dict[Any, Comment] = {box.root: {} for box in boxes}
    parents = {box: next((up for up in box.iterancestors() if up in found), None) for box in found}
    # Replies are cut out first, so that a comment never takes a field from one nested in it.
    for box in reversed(boxes):
        comment = found[box.root]
        comment |= {field: first_value(box, getattr(css, field)) for field in _COMMENT_FIELDS}
        parts = box.css(css.text).getall()
        comment["text"] = (
            "".join(parts) if "::" in css.text or not parts else f"<div>{' '.join(parts)}</div>"
        )
        comment["url"] = response.urljoin(comment["url"]) if comment["url"] else None
        if parents[box.root] is not None:
            box.drop()
    positions = {box: position for position, box in enumerate(found)}
    return with_ids(list(found.values()), [positions.get(parent) for parent in parents.values()])


def first_value(within: Selector, selector: str | None) -> str | None:
    """The first match that is not blank: an element's text, or what `::attr` or `::text` picks."""
    for match in within.css(selector) if selector else []:
        text = match.root if isinstance(match.root, str) else match.root.text_content()
        if words := text.split():
            return " ".join(words)
    return None
