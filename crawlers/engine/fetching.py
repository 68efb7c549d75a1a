"""Requests as calls that wait for their answer. Scrapy's middlewares apply to each."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlencode

import jmespath
from protego import Protego
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlers.engine.budget import CapReachedError
from db.errors import BelowlineError

_PAGE_END = re.compile(rb"</(?:html|body)")
# robots.txt speaks to crawlers, not to the holder of a key to a platform's API.
LICENSED = {"dont_obey_robotstxt": True}
# Scrapy asks for HTML, and some APIs then answer with a page for people.
WANTS_JSON = {"Accept": "application/json, */*;q=0.1"}


class FetchError(BelowlineError):
    def __init__(self, url: str, cause: str, response: Response | None = None) -> None:
        super().__init__(f"{url}: {cause}")
        self.cause = cause
        self.status = response.status if response else None
        self.body = response.body if response else b""

    @property
    def is_dead_end(self) -> bool:
        """Dead links, forbidden pages and links that leave are part of any healthy site."""
        is_barred = self.cause.startswith(("Forbidden by robots", "it leads off"))
        return is_barred or self.status in (404, 410)

    def said(self, path: str) -> Any:
        """What a reply in JSON holds at this JMESPath. An API's errors can also come as HTML."""
        try:
            return jmespath.search(path, json.loads(self.body))
        except (ValueError, RecursionError):
            return None

    def explained(self, words: object) -> Self:
        """With an API's own words after the status, if it has any."""
        if words:
            self.args = (f"{self} ({words})",)
        return self


class Fetcher:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._fetched_ahead: dict[str, Response] = {}
        self.sitemaps: list[str] = []
        crawler.signals.connect(self._note_sitemaps, signals.robots_parsed)

    def secret(self, name: str) -> str:
        """A key from the environment. It is taken out of everything that the crawl reports."""
        if not (value := os.environ.get(name, "").strip()):
            raise BelowlineError(f"It needs a key: put yours in the environment variable {name}.")
        self._crawler.settings["BELOWLINE_SECRETS"].add(value)
        return value

    async def ahead(self, url: str) -> Response:
        """For a page that a spider will ask for again."""
        self._fetched_ahead[url] = await self.get(url)
        return self._fetched_ahead[url]

    async def get(
        self, url: str, query: Mapping[str, Any] | None = None, **request_options: Any
    ) -> Response:
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            url += ("&" if "?" in url else "?") + urlencode(given, doseq=True, safe=",")
        if url in self._fetched_ahead:
            return self._fetched_ahead.pop(url)
        assert self._crawler.engine
        try:
            request = Request(url, **request_options)
            sent = request.headers.to_string() + request.body
            if any(key.encode() in sent for key in self._crawler.settings["BELOWLINE_SECRETS"]):
                request.meta["key_is_for"] = request.url
            response = await self._crawler.engine.download_async(request)
        except CapReachedError:
            raise
        except Exception as error:  # Scrapy's download errors have no common base.
            raise FetchError(url, _in_plain_words(error)) from error
        if response.status >= 300:
            raise FetchError(url, f"HTTP {response.status}", response)
        return response

    async def page(self, url: str, may_be_dead: bool = False) -> Response | None:
        try:
            response = await self.get(url)
        except FetchError as error:
            if may_be_dead and error.is_dead_end:
                return None
            raise
        # Where the server gives no length, only the page itself shows whether all of it came.
        head, tail = response.body[:2000].lower(), response.body[-20_000:].lower()
        if "partial" in response.flags and b"<html" in head and not _PAGE_END.search(tail):
            raise FetchError(url, "the reply was cut off")
        return response

    async def json(
        self,
        url: str,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, Any] | None = None,
        **request_options: Any,
    ) -> Any:
        headers = {**WANTS_JSON, **(headers or {})}
        return parse_json(await self.get(url, query, headers=headers, **request_options))

    def _note_sitemaps(self, response: Response) -> None:
        if response.status == 200:
            self.sitemaps += Protego.parse(response.body.decode("utf-8-sig", "ignore")).sitemaps


def parse_json(response: Response) -> Any:
    try:
        return json.loads(response.body, strict=False)
    except (ValueError, RecursionError):
        raise FetchError(response.url, "the reply is not JSON, or is cut off", response) from None


def _in_plain_words(error: Exception) -> str:
    said = f"{type(error).__name__} {error}".lower()
    if "dataloss" in said:
        return "the reply was cut off"
    if "maxsize" in said or "downloadcancelled" in said:
        return "the reply is larger than the limit"
    return str(error) or type(error).__name__
