"""Reads a site's own comment API, as its source's `json` table describes it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, urlsplit

import jmespath
from scrapy import Request
from scrapy.http import HtmlResponse, Response
from twisted.python.failure import Failure

from crawlers.engine.errors import FetchError, read_json
from crawlers.engine.frontier import Link
from crawlers.engine.items import Comment, Incomplete, ThreadItem, with_ids
from crawlers.engine.spider import Output, api_request
from crawlers.html.extraction import Page
from crawlers.html.pages import as_thread
from crawlers.records.addresses import thread_id_of
from crawlers.records.recipes import PLACEHOLDER
from crawlers.records.rows import DELETED
from crawlers.spiders.css import first_value
from crawlers.spiders.html import HtmlSpider

_FIELDS = ("comment_id", "parent_id", "author", "created_at", "title", "rating", "url", "text")

# These are the values of placeholders, by name.
Values = dict[str, Any]


class JsonApiSpider(HtmlSpider):
    """Finds articles as on any site. A later page of the API is the values of its placeholders."""

    name = "json"
    title = "a comment API, read by its `json` recipe"
    # The kind "everything" is an API that gives the whole site's comments.
    kinds = (*HtmlSpider.kinds, "everything")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.source.json_recipe
        self._recipe = recipe = self.source.json_recipe
        self._first: Values = {"page": recipe.first_page, "offset": 0, "cursor": None, "seen": []}

    def key_variables(self) -> Iterable[str]:
        assert self.source.json_recipe
        names = self.source.json_recipe.placeholders
        return (name.removeprefix("env:") for name in names if name.startswith("env:"))

    def start_link(self) -> Link:
        has_articles = any(name.startswith("article_") for name in self._recipe.placeholders)
        return Link("page" if has_articles else "everything", self.url)

    def request_everything(self, url: str, page: Values | None) -> Request:
        return self._request(page or self._first, callback=self.parse_api, errback=self._end_at_404)

    def request_page(self, url: str, page: Values | str | None) -> Request:
        if isinstance(page, dict):
            return self.request_everything(url, self.frontier.visits["page", url].notes | page)
        return super().request_page(url, page)

    def parse_api(self, response: Response) -> Iterator[Output]:
        visit, page = response.meta["visit"], response.meta["page"] or self._first
        reply = read_json(response)
        if visit.kind == "page":
            yield ThreadItem(visit.thread_id, self._comments(reply, is_article=True))
        else:
            yield from self._site_threads(reply)
        yield from self._paging(response, reply, page)

    async def read_thread(self, response: HtmlResponse, page: Page) -> list[Output]:
        visit, article_id = response.meta["visit"], self._article_id(response)
        lacks_id = article_id is None and "article_id" in self._recipe.placeholders
        if lacks_id or response.meta["page"] is not None:
            return []
        path = urlsplit(response.url).path
        article = {"article_id": article_id, "article_url": response.url, "article_path": path}
        try:
            reply = read_json(await self._request(article | self._first))
        except FetchError as error:
            if error.status == 404:  # Some APIs say so of an article without comments.
                return []
            raise
        comments = self._comments(reply, is_article=True)
        if not (visit.thread_id or comments):
            return []
        if original := self.link_to_original(response, page):
            return [original]
        visit.notes = article
        thread = as_thread(page, visit.thread_id, visit.checkpoint["url"])
        thread.comments, thread.announced = comments, self._total(reply)
        return [thread, *self._paging(response, reply, self._first)]

    def _end_at_404(self, failure: Failure) -> Iterator[Output]:
        """Where nothing says which page is the last, some APIs answer 404 for the one after it."""
        is_later_page = failure.request.meta["page"] is not None  # type: ignore[attr-defined]
        is_404 = isinstance(failure.value, FetchError) and failure.value.status == 404
        if not (is_404 and is_later_page) or self._recipe.has_next:
            failure.raiseException()
        yield Incomplete()

    def _article_id(self, response: HtmlResponse) -> str | None:
        selector, pattern = self._recipe.article_id, self._recipe.article_id_pattern
        text = first_value(response.selector, selector)
        if not pattern:
            return text
        if not selector:
            text = f"{response.url} {response.text}"
        match = pattern.search(text) if text else None
        return match and match[match.lastindex or 0]

    def _request(self, values: Values, **options: Any) -> Request:
        recipe = self._recipe
        values = values | {f"env:{variable}": key for variable, key in self.keys.items()}
        url = PLACEHOLDER.sub(lambda match: quote(_as_text(values[match[1]]), safe=","), recipe.api)
        # The first request has no cursor, and some APIs refuse an empty one.
        address = urlsplit(url)
        query = "&".join(pair for pair in address.query.split("&") if not pair.endswith("="))
        options["headers"] = _filled(recipe.headers, values)
        if recipe.body is not None:
            options["headers"] |= {"Content-Type": "application/json"}
            options |= {"method": "POST", "body": json.dumps(_filled(recipe.body, values))}
        return api_request(address._replace(query=query).geturl(), **options)

    def _site_threads(self, reply: Any) -> Iterable[ThreadItem]:
        site_id = thread_id_of(self.url)
        threads: dict[str, ThreadItem] = {}
        for comment in self._comments(reply, is_article=False):
            thread_id = str(comment.pop("thread_id") or site_id)
            threads.setdefault(thread_id, ThreadItem(thread_id)).comments.append(comment)
        found = list(threads.values()) or [ThreadItem(site_id)]
        if not self._recipe.thread_id:
            found[0].announced = self._total(reply)
        return found

    def _comments(self, reply: Any, is_article: bool) -> list[Comment]:
        """Returns each comment of a reply before those that are nested in it."""
        recipe = self._recipe
        if not isinstance(items := _at(recipe.comments, reply), list):
            if isinstance(reply, dict) and reply.get("errors"):
                raise FetchError(recipe.api, f"it says {json.dumps(reply['errors'])[:300]}")
            self.report.advice = f"The API's reply has no list at {recipe.comments!r}."
            return []
        fields = _FIELDS if is_article else ("thread_id", *_FIELDS)
        comments: list[Comment] = []
        parents: list[int | None] = []
        stack: list[tuple[Any, int | None]] = [(item, None) for item in reversed(items)]
        while stack:
            item, parent = stack.pop()
            stack += [(child, len(comments)) for child in reversed(_at(recipe.replies, item) or [])]
            comments.append({field: _at(getattr(recipe, field), item) for field in fields})
            parents.append(parent)
            if _at(recipe.is_deleted, item):
                comments[-1]["text"] = DELETED
        return with_ids(comments, parents)

    def _total(self, reply: Any) -> int | None:
        total = str(_at(self._recipe.total, reply))
        return int(total) if total.isdecimal() else None

    def _paging(self, response: Response, reply: Any, page: Values) -> Iterator[Output]:
        recipe = self._recipe
        if not isinstance(items := _at(recipe.comments, reply), list):
            yield Incomplete()
            return
        cursor = _at(recipe.next_cursor, reply)
        is_last = (
            not recipe.placeholders & self._first.keys()
            or (recipe.has_next and not _at(recipe.has_next, reply))
            or (recipe.next_cursor and cursor in (None, ""))
        )
        if not is_last:
            ids = (_at(recipe.comment_id, item) for item in items if "seen" in recipe.placeholders)
            following = {
                "page": page["page"] + 1,
                "offset": page["offset"] + len(items),
                "cursor": cursor,
                "seen": [*page["seen"], *ids],
            }
            yield self.next_page(response, following, is_certain=bool(recipe.has_next))


def _at(path: str | None, value: Any) -> Any:
    return path and jmespath.search(path, value)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _filled(template: Any, values: Values) -> Any:
    """Fills in the placeholders. One that stands alone keeps its type: a number, list or null."""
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
