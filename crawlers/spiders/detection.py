"""Chooses the spider for a source: by its settings, by its address, or else by its start page."""

from collections.abc import AsyncIterator
from concurrent.futures import Future

from scrapy import Request, Spider, signals
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

from crawlers.engine.errors import CapReachedError
from crawlers.engine.settings import FETCH_SETTINGS
from crawlers.engine.spider import CommentSpider, Target, read_key
from crawlers.records.sources import Source
from crawlers.spiders import platforms
from crawlers.spiders.css import CssSpider
from crawlers.spiders.html import HtmlSpider
from crawlers.spiders.json_api import JsonApiSpider
from db.errors import BelowlineError

_PLATFORMS = SpiderLoader(Settings({"SPIDER_MODULES": [platforms.__name__]}))
SPIDERS: dict[str, type[CommentSpider]] = {
    spider.name: spider
    for spider in (*map(_PLATFORMS.load, platforms.PLATFORMS), HtmlSpider, CssSpider, JsonApiSpider)
    if issubclass(spider, CommentSpider)
}


def match_url(source: Source) -> tuple[str, Target] | None:
    """Returns the spider's name and its target, if they are known without a request."""
    if source.css or source.json_recipe:
        return (CssSpider if source.css else JsonApiSpider).name, {}
    for spider in _candidates(source):
        if (target := spider.match_url(source.url or "")) is not None:
            return spider.name, target
    return None


class DetectionSpider(Spider):
    """Shows the start page to each spider, and keeps the responses for the one that it chooses."""

    name = "detection"
    custom_settings = FETCH_SETTINGS

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.responses: dict[str, Response] = {}
        self.result: Future[tuple[str, Target]] = Future()

    async def start(self) -> AsyncIterator[None]:
        self.crawler.signals.connect(self._keep_response, signals.response_downloaded)
        try:
            self.result.set_result(await self._match_page(await Request(self.source.url or "")))
        except CapReachedError as cap:
            self.result.set_exception(BelowlineError(f"{cap} before the platform was known."))
        except Exception as error:  # Scrapy would only log it.
            self.result.set_exception(error)
        return
        yield  # Scrapy wants a generator.

    async def _match_page(self, response: Response) -> tuple[str, Target]:
        candidates = _candidates(self.source)
        for spider in candidates:
            if (target := await spider.match_page(response)) is not None:
                return spider.name, target
        [named] = candidates
        if named.key_variable:
            read_key(named.key_variable)  # A missing key is the likelier cause.
        if self.source.api_url:
            return named.name, {}
        raise BelowlineError(
            f"{self.source.url} does not look like {named.title}. "
            "Leave `platform` out, or name the API's address in `api_url`."
        )

    def _keep_response(self, request: Request, response: Response) -> None:
        # Middlewares go on to change the original's headers.
        self.responses[request.url] = response.replace(headers=response.headers.copy())


def _candidates(source: Source) -> list[type[CommentSpider]]:
    """Returns the spiders to ask, in order. The one for HTML takes any page."""
    names = [source.platform] if source.platform else [*platforms.PLATFORMS, HtmlSpider.name]
    return [SPIDERS[name] for name in names]
