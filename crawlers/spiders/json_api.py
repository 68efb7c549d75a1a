"""A site's own comment API, as a `json` table in belowline.toml describes it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

import jmespath
from scrapy.http import HtmlResponse

from crawlers.engine.fetching import FetchError
from crawlers.engine.frontier import Lead, Visit, nightly
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.html.extraction import Page
from crawlers.html.pages import as_thread
from crawlers.ingest.page_ids import with_ids
from crawlers.records.addresses import thread_id_of
from crawlers.records.recipes import PLACEHOLDER
from crawlers.records.rows import DELETED
from crawlers.spiders.base import Facts, Night
from crawlers.spiders.css import first_value
from crawlers.spiders.html import Html

_FIELDS = (
    "thread_id",
    "comment_id",
    "parent_id",
    "author",
    "created_at",
    "title",
    "rating",
    "url",
    "text",
)

# What the paging placeholders stand for in one request.
Place = dict[str, Any]


class JsonApi(Html):
    name = "json"
    title = "a comment API, read by its `json` recipe"
    kinds = (*Html.kinds, "everything")

    def __init__(self, night: Night, facts: Facts) -> None:
        super().__init__(night, facts)
        assert self.source.json_recipe
        self._recipe = recipe = self.source.json_recipe
        self._first: Place = {"page": recipe.first_page, "offset": 0, "cursor": None, "seen": []}
        variables = (name for name in recipe.placeholders if name.startswith("env:"))
        self._secrets = {name: self.fetch.secret(name.removeprefix("env:")) for name in variables}

    def start(self) -> list[Lead]:
        has_articles = any(name.startswith("article_") for name in self._recipe.placeholders)
        return super().start() if has_articles else [nightly("everything", self.url)]

    async def everything(self, visit: Visit, place: Place | None) -> Part:
        """One API for the whole site."""
        return await self._ask({"thread_id": thread_id_of(self.url)}, {}, place or self._first)

    async def page(self, visit: Visit, later_page: Any) -> Part:
        if isinstance(later_page, dict):
            return await self._ask({"thread_id": visit.thread_id}, visit.notes, later_page)
        return await super().page(visit, later_page)

    async def read_thread(
        self, visit: Visit, response: HtmlResponse, page: Page, is_first: bool
    ) -> Part:
        article_id = self._article_id(response)
        if not is_first or (article_id is None and "article_id" in self._recipe.placeholders):
            return Part()
        path = urlsplit(response.url).path
        article = {"article_id": article_id, "article_url": response.url, "article_path": path}
        try:
            part = await self._ask({"thread_id": ""}, article, self._first)
        except FetchError as error:
            if error.status == 404:  # Some APIs say so of an article without comments.
                return Part()
            raise
        if not visit.thread_id and not any(thread.comments for thread in part.threads):
            return Part()
        if elsewhere := self.claim(visit, response, page):
            return elsewhere
        visit.notes = article
        fields = as_thread(page, visit.thread_id or "", visit.mark["url"]).fields
        comments = [comment for thread in part.threads for comment in thread.comments]
        return part._replace(threads=[Thread(fields, comments, part.threads[0].announced)])

    def _article_id(self, response: HtmlResponse) -> str | None:
        selector, pattern = self._recipe.article_id, self._recipe.article_id_pattern
        text = (
            first_value(response.selector, selector)
            if selector
            else f"{response.url} {response.text}"
        )
        if not text or not pattern:
            return text if selector else None
        match = pattern.search(text)
        return match and match[match.lastindex or 0]

    async def _ask(self, fields: dict[str, Any], article: dict[str, Any], place: Place) -> Part:
        recipe = self._recipe
        try:
            reply = await self._request(article | place | self._secrets)
        except FetchError as error:
            # Where nothing says which page is the last, some APIs answer so for the one after it.
            if error.status == 404 and place != self._first and not recipe.has_next:
                return Part(is_exhaustive=False)
            raise
        items = _at(recipe.comments, reply)
        if not isinstance(items, list):
            if isinstance(reply, dict) and reply.get("errors"):
                raise FetchError(recipe.api, f"it says {json.dumps(reply['errors'])[:300]}")
            self.advice = f"The API's reply has no list at {recipe.comments!r}."
            return Part([Thread(fields, [])], is_exhaustive=False)

        found, parents = zip(*self._flattened(items), strict=True) if items else ((), ())
        threads: dict[Any, list[Comment]] = defaultdict(list)
        for comment in with_ids(list(found), parents):
            own_thread = comment.pop("thread_id")
            threads[fields["thread_id"] if article or not own_thread else str(own_thread)].append(
                comment
            )
        total = _at(recipe.total, reply) if article or not recipe.thread_id else None
        announced = int(str(total)) if str(total).isdecimal() else None
        return Part(
            [
                Thread({"thread_id": name}, its, announced)
                for name, its in (threads or {fields["thread_id"]: []}).items()
            ],
            more=self._next(place, reply, items),
            is_more_promised=bool(recipe.has_next),
        )

    async def _request(self, values: dict[str, Any]) -> Any:
        recipe = self._recipe
        url = PLACEHOLDER.sub(lambda match: quote(_as_text(values[match[1]]), safe=","), recipe.api)
        # The first request has no cursor, and some APIs refuse an empty one.
        address = urlsplit(url)
        query = "&".join(pair for pair in address.query.split("&") if not pair.endswith("="))
        options: dict[str, Any] = {"headers": _filled(recipe.headers, values)}
        if recipe.body is not None:
            options["headers"] |= {"Content-Type": "application/json"}
            options |= {"method": "POST", "body": json.dumps(_filled(recipe.body, values))}
        return await self.fetch.json(address._replace(query=query).geturl(), **options)

    def _flattened(self, items: list[Any]) -> Iterator[tuple[Comment, int | None]]:
        """Each comment before its replies, with the position of the one that it is nested in."""
        below: list[tuple[Any, int | None]] = [(item, None) for item in reversed(items)]
        position = 0
        while below:
            item, parent = below.pop()
            comment = {field: _at(getattr(self._recipe, field), item) for field in _FIELDS}
            if _at(self._recipe.is_deleted, item):
                comment["text"] = DELETED
            yield comment, parent
            below += [
                (reply, position) for reply in reversed(_at(self._recipe.replies, item) or [])
            ]
            position += 1

    def _next(self, place: Place, reply: Any, items: list[Any]) -> list[Place]:
        recipe = self._recipe
        cursor = _at(recipe.next_cursor, reply)
        seen = (
            [_at(recipe.comment_id, item) for item in items]
            if "seen" in recipe.placeholders
            else []
        )
        is_last = (
            not recipe.placeholders & self._first.keys()
            or (recipe.has_next and not _at(recipe.has_next, reply))
            or (recipe.next_cursor and cursor in (None, ""))
        )
        following = {
            "page": place["page"] + 1,
            "offset": place["offset"] + len(items),
            "cursor": cursor,
            "seen": place["seen"] + seen,
        }
        return [] if is_last else [following]


def _at(path: str | None, value: Any) -> Any:
    return path and jmespath.search(path, value)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _filled(template: Any, values: dict[str, Any]) -> Any:
    """A placeholder that stands alone keeps its type: a number, a list, or null."""
    if isinstance(template, dict):
        return {key: _filled(inner, values) for key, inner in template.items()}
    if isinstance(template, list):
        return [_filled(inner, values) for inner in template]
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return values[alone[1]]
    # Inside a GraphQL query, what a page supplies must not end the string that it stands in.
    return PLACEHOLDER.sub(lambda match: json.dumps(_as_text(values[match[1]]))[1:-1], template)
