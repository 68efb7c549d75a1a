"""The child process of a crawl. `crawlers.ingest.crawl_process` starts it and reads its output."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlers.engine.frontier import Frontier, Visit
from crawlers.engine.messages import (
    CommentBatch,
    CrawlMode,
    CrawlReport,
    Message,
    SpiderChosen,
    encode,
)
from crawlers.engine.settings import COMPONENTS, SETTINGS
from crawlers.engine.spider import CommentSpider, Target
from crawlers.records.sources import Source
from crawlers.spiders import own
from crawlers.spiders.detection import SPIDERS, DetectionSpider, match_url
from db.errors import BelowlineError

# Comments and ids may hold a shorter value by chance, so that is taken out of problems only.
_SHORTEST_KEY = 8


class _CrawlRunner:
    """Runs the spiders of one source, and sends their messages to the parent."""

    def __init__(self, source: Source) -> None:
        self._source = source
        # Nothing that a user's spider prints may reach the parent's pipe.
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._keys: list[str] = []
        self._prefetched: dict[str, Response] = {}
        self._requests = 0
        named = [source.url, source.api_url, source.json_recipe and source.json_recipe.api]
        self._sites = list(filter(None, named))

    def run(self, project_folder: Path, mode: CrawlMode, visits: list[dict[str, Any]]) -> None:
        try:
            if self._source.spider:
                report = self._run_own_spider(own.load(self._source.spider, project_folder))
            else:
                report = self._run_comment_spider(mode, Frontier(map(Visit.from_stored, visits)))
        except BelowlineError as error:
            report = CrawlReport([str(error)])
        report.problems = [self._redacted(problem, 1) for problem in report.problems]
        report.requests = self._requests
        self._send(report)

    def _run_own_spider(self, spider: type[Spider]) -> CrawlReport:
        self._sites += own.sites_of(spider)
        self._send(SpiderChosen(f"the spider {self._source.spider}", is_exact=True))
        process = AsyncCrawlerProcess(SETTINGS)
        crawler, errors = self._create_crawler(process, spider), own.ErrorLog()
        process.crawl(crawler, start_urls=getattr(spider, "start_urls", [self._source.url]))
        process.start(install_signal_handlers=False)
        return CrawlReport(errors.problems(crawler.stats.get_stats()))

    def _run_comment_spider(self, mode: CrawlMode, frontier: Frontier) -> CrawlReport:
        """Detection and the crawl are two spiders, which have to share one run of the reactor."""
        process = AsyncCrawlerProcess(SETTINGS | {"BELOWLINE_SITES": list(self._sites)})
        from twisted.internet import reactor  # Scrapy has to install it first.

        task = asyncio.ensure_future(self._detect_and_crawl(process, mode, frontier))
        task.add_done_callback(lambda _: reactor.stop())  # type: ignore[misc]
        process.start(stop_after_crawl=False, install_signal_handlers=False)
        return task.result()

    async def _detect_and_crawl(
        self, process: AsyncCrawlerProcess, mode: CrawlMode, frontier: Frontier
    ) -> CrawlReport:
        # Once a platform has given comments it stays, since another would give them other ids.
        site = frontier.visits.setdefault(("site", ""), Visit("site", "", is_due=False))
        if not (site.checkpoint and any(visit.comments for visit in frontier.visits.values())):
            site.checkpoint = match_url(self._source) or await self._detect(process)
            frontier.save(site)
        name, target = site.checkpoint
        spider_class, arguments = SPIDERS[name], (self._source, frontier, target, mode == "recrawl")
        # Building it shows whether a key is missing, also where no crawl follows.
        self._keys += spider_class(*arguments).keys.values()
        self._sites += filter(None, [spider_class.default_api])
        self._send(SpiderChosen(spider_class.title, spider_class.is_exact))
        if mode == "detect":
            return CrawlReport()

        crawler = self._create_crawler(process, spider_class)
        for signal in (signals.item_error, signals.spider_error):
            crawler.signals.connect(_abort, signal)
        await process.crawl(crawler, *arguments)
        self._send(CommentBatch([], frontier.take_changes()))
        assert isinstance(crawler.spider, CommentSpider)
        return crawler.spider.report

    async def _detect(self, process: AsyncCrawlerProcess) -> tuple[str, Target]:
        crawler = self._create_crawler(process, DetectionSpider)
        await process.crawl(crawler, source=self._source)
        assert isinstance(crawler.spider, DetectionSpider)
        self._prefetched |= crawler.spider.responses
        return crawler.spider.result.result(timeout=0)

    def _create_crawler(self, process: AsyncCrawlerProcess, spider: type[Spider]) -> Crawler:
        crawler = process.create_crawler(spider)
        settings = {
            **SETTINGS,
            **{name: crawler.settings.getdict(name) | ours for name, ours in COMPONENTS.items()},
            "BELOWLINE_SOURCE": self._source,
            "BELOWLINE_SITES": self._sites,
            "BELOWLINE_KEYS": self._keys,
            "BELOWLINE_PREFETCHED": self._prefetched,
            "BELOWLINE_SEND": self._send,
        }
        # This priority outranks a spider's `custom_settings`.
        crawler.settings.update(settings, priority="cmdline")
        crawler.signals.connect(self._count_request, signals.request_reached_downloader)
        return crawler

    def _count_request(self) -> None:
        self._requests += 1

    def _send(self, message: Message) -> None:
        print(self._redacted(encode(message), _SHORTEST_KEY), file=self._pipe, flush=True)

    def _redacted(self, text: str, shortest_key: int) -> str:
        for key in self._keys:
            if len(key) >= shortest_key:
                text = text.replace(key, "[key]").replace(quote(key, safe=","), "[key]")
        return text


def _abort(failure: Failure) -> None:
    """Scrapy would go on without the lost batch, whose comments would then seem to be deleted."""
    print(failure.type, file=sys.stderr, flush=True)
    os._exit(1)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    source, project_folder, mode, visits = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _CrawlRunner(Source.model_validate(source)).run(Path(project_folder), mode, visits)


if __name__ == "__main__":
    main()
