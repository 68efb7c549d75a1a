"""Reads a site by the selectors in its source's `css` table."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from parsel import Selector
from scrapy import Request
from scrapy.http import Response, TextResponse

from crawlers.engine.errors import FetchError
from crawlers.engine.frontier import Link
from crawlers.engine.items import Comment, Incomplete, ThreadItem, with_ids
from crawlers.engine.offsite import is_on_site
from crawlers.engine.spider import CommentSpider, Output
from crawlers.html.discovery.links import normalize_url
from crawlers.records.addresses import thread_id_of
from crawlers.records.recipes import CssRecipe

_COMMENT_FIELDS = ("comment_id", "parent_id", "author", "created_at", "title", "rating", "url")


class CssSpider(CommentSpider):
    name = "css"
    title = "a site, read by its `css` recipe"
    kinds = ("index", "thread")
    thread_kind = "thread"
    is_exact = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.source.css
        self._css = self.source.css
        self._visit_of_thread = {visit.thread_id: visit for visit in self.frontier.visits.values()}
        self.report.advice = "No comments came: its selectors match nothing."

    async def start(self) -> AsyncIterator[Request]:
        yield self.follow(Link("index" if self._css.threads else "thread", self.url))

    def parse_index(self, response: Response) -> Iterator[Output]:
        if not isinstance(response, TextResponse):
            return
        is_first = response.meta["page"] is None
        urls = list(self._urls(response, self._css.threads))
        if is_first and not urls:
            raise FetchError(response.url, "the selector `threads` finds no link")
        for url in urls:
            yield self.follow(Link("thread", url, active_at=time.time() if is_first else None))
        for url in self._urls(response, self._css.next_listing):
            yield response.follow(url, self.parse_index, errback=self.skip_dead_page)

    def parse_thread(self, response: Response) -> Iterator[Output]:
        if not isinstance(response, TextResponse):
            yield Incomplete()
            return
        visit, is_first = response.meta["visit"], response.meta["page"] is None
        css, page, url = self._css, response.selector, normalize_url(response.url) or response.url
        shown_id = first_value(page, css.thread_id) or thread_id_of(url)
        thread_id = visit.thread_id or shown_id
        if shown_id != thread_id and is_first and response.meta.get("redirect_urls"):
            yield self.follow(Link("thread", url))  # It was merged or moved.
            return
        if self._visit_of_thread.setdefault(thread_id, visit) is not visit:
            return  # Another address leads to the same thread.
        for next_url in self._urls(response, css.next_page):
            yield response.follow(next_url, self.parse_thread, errback=self.skip_dead_page)
        title, author = first_value(page, css.thread_title), first_value(page, css.thread_author)
        comments = _comments(response, css)
        yield ThreadItem(thread_id, comments, title, author, url)
        if not (comments or is_first):
            yield Incomplete()

    def _urls(self, response: TextResponse, selector: str | None) -> Iterator[str]:
        for match in response.css(selector) if selector else []:
            href = match.root if isinstance(match.root, str) else match.xpath(".//@href").get()
            with suppress(ValueError):
                url = href and normalize_url(response.urljoin(href.strip()))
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
    """Returns the first match that is not blank: an element's text, or what `::attr` picks."""
    for match in within.css(selector) if selector else []:
        text = match.root if isinstance(match.root, str) else match.root.text_content()
        if words := text.split():
            return " ".join(words)
    return None
