"""The spider that CSS selectors in belowline.toml drive. It yields one item a page."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from parsel import Selector
from scrapy import Request
from scrapy.http import Response, TextResponse
from w3lib.url import url_query_cleaner

from crawlers.sources import CssRecipe, Source
from crawlers.web.site import SiteSpider

_THREAD_FIELDS = ("thread_id", "thread_title", "thread_author")
_COMMENT_FIELDS = ("comment_id", "parent_id", "author", "created_at", "title", "rating", "url")
_TRACKING = [
    "ref",
    "fbclid",
    *(f"utm_{x}" for x in ("source", "medium", "campaign", "term", "content")),
]

Fields = dict[str, str | None]


class CssSpider(SiteSpider):
    name = "css"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        assert source.css
        self.css = source.css
        self._pages_seen: set[int] = set()

    async def start(self) -> AsyncIterator[Request]:
        first = self.parse_listing if self.css.threads else self.parse_thread
        for request in self.follow(self.start_url, first):
            yield request

    def parse_listing(self, response: Response) -> Iterator[Request]:
        links = [_without_tracking(link) for link in _links(response, self.css.threads)]
        threads = [request for link in links for request in self.follow(link, self.parse_thread)]
        yield from threads
        if self._is_new_page(*links):
            for link in _links(response, self.css.next_listing):
                yield from self.follow(link, self.parse_listing)

    def parse_thread(self, response: Response, thread: Fields | None = None) -> Iterator[Any]:
        if not isinstance(response, TextResponse):
            return
        thread = thread or _thread(response, self.css)
        next_pages = _links(response, self.css.next_page)
        comments = _comments(response, self.css)
        if self._is_new_page(thread["thread_id"], *(tuple(one.values()) for one in comments)):
            yield {"comments": [thread | comment for comment in comments]}
            for link in next_pages:
                yield from self.follow(link, self.parse_thread, thread=thread)

    def _is_new_page(self, *content: object) -> bool:
        """Paging can loop under ever new addresses, so pages are compared by what they hold."""
        is_new = hash(content) not in self._pages_seen
        self._pages_seen.add(hash(content))
        return is_new


def _thread(response: TextResponse, css: CssRecipe) -> Fields:
    thread = {field: _value(response.selector, getattr(css, field)) for field in _THREAD_FIELDS}
    url = _without_tracking(response.url)
    address = urlsplit(url)
    # Without scheme and port, a site that moves to https keeps its threads.
    host = (address.hostname or "").removeprefix("www.")
    default_id = f"{host}{address.path}?{address.query}".removesuffix("?")
    return thread | {"thread_id": thread["thread_id"] or default_id, "thread_url": url}


def _comments(response: TextResponse, css: CssRecipe) -> list[Fields]:
    boxes = response.css(css.comment)
    found: dict[Any, Fields] = {box.root: {} for box in boxes}
    parents = {box: next((up for up in box.iterancestors() if up in found), None) for box in found}
    # Replies are cut out first, so that a comment never takes a field from one nested in it.
    for box in reversed(boxes):
        comment = found[box.root]
        comment |= {field: _value(box, getattr(css, field)) for field in _COMMENT_FIELDS}
        parts = box.css(css.text).getall()
        comment["text"] = (
            "".join(parts) if "::" in css.text or not parts else f"<div>{' '.join(parts)}</div>"
        )
        comment["url"] = response.urljoin(comment["url"]) if comment["url"] else None
        if parents[box.root] is not None:
            box.drop()
    for box, parent in parents.items():
        if parent is not None and css.parent_id is None:
            found[box]["parent_id"] = found[parent]["comment_id"]
    return list(found.values())


def _value(within: Selector, selector: str | None) -> str | None:
    """The first match that is not blank: an element's text, or what `::attr` or `::text` picks."""
    for match in within.css(selector) if selector else []:
        text = match.root if isinstance(match.root, str) else match.root.text_content()
        if words := text.split():
            return " ".join(words)
    return None


def _links(response: Response, selector: str | None) -> list[str]:
    links = []
    for match in response.css(selector) if selector else []:
        href = match.root if isinstance(match.root, str) else match.xpath(".//@href").get()
        if href:
            with suppress(ValueError):
                links.append(response.urljoin(href.strip()))
    return links


def _without_tracking(url: str) -> str:
    return url_query_cleaner(url, _TRACKING, remove=True, unique=False)
