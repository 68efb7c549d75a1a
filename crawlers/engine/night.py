"""One source's night, inside the child process: see `crawlers.ingest.crawl_process`."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import scrapy

from crawlers.engine.fetching import Fetcher
from crawlers.engine.frontier import Agenda, Visit
from crawlers.engine.paging import Delivery
from crawlers.records.sources import Source
from crawlers.spiders.base import Night, Spider
from crawlers.spiders.detection import SPIDERS, detect
from db.errors import BelowlineError


class NightSpider(scrapy.Spider):
    """Scrapy's engine fetches for it, and it hands the work to the platform's spider."""

    name = "belowline"

    def __init__(self, order: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self._order, self._send = order, send
        self._agenda = Agenda(Visit(**visit) for visit in order.pop("visits"))
        self.report: dict[str, Any] | None = None

    async def start(self) -> AsyncIterator[None]:
        try:
            spider = await self._choose(self.settings["BELOWLINE_SOURCE"], Fetcher(self.crawler))
            self._send({"found": spider.title, "is_exact": spider.is_exact})
            if self._order["task"] != "detect":
                await self._crawl(spider)
            self.report = {"problems": spider.problems, "cap": spider.cap, "advice": spider.advice}
        except BelowlineError as error:
            self.report = {"problems": [str(error)]}
        return
        yield

    async def _choose(self, source: Source, fetch: Fetcher) -> Spider:
        """Once a platform has given comments it stays, since another would name them otherwise."""
        site = self._agenda.visits.setdefault(("site", ""), Visit("site", "", is_due=False))
        if not (site.mark and any(visit.comments for visit in self._agenda.visits.values())):
            spider, facts = await detect(source, fetch)
            site.mark = [spider.name, facts]
            self._agenda.save(site)
        name, facts = site.mark
        if api := SPIDERS[name].default_api:
            self.settings["BELOWLINE_SITES"].append(api)
        return SPIDERS[name](Night(source, fetch, self._agenda, self._deliver), facts)

    async def _crawl(self, spider: Spider) -> None:
        for lead in spider.start():
            self._agenda.note(lead)
        everything = self._order["task"] == "recrawl"
        self._agenda.plan(spider.kinds, spider.thread_kind, spider.least_revisits, everything)
        await spider.crawl()
        self._deliver([])

    def _deliver(self, deliveries: list[Delivery]) -> None:
        threads = [thread._asdict() | {"is_whole": is_whole} for thread, is_whole in deliveries]
        self._send({"threads": threads, "visits": list(map(vars, self._agenda.changes()))})
