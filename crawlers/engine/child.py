"""The child process of a crawl: see `crawlers.ingest.crawl_process`."""

import json
import os
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess

from crawlers.engine.night import NightSpider
from crawlers.records.sources import Source
from crawlers.spiders import own
from crawlers.spiders.base import WORKERS
from db.errors import BelowlineError

MAX_PAGE_BYTES = 20_000_000
# Comments and ids hold a shorter value by chance, so that is taken out of messages only.
_SHORTEST_KEY = 8

SETTINGS = {
    "USER_AGENT": f"belowline/{version('belowline')} (collects reader comments for research)",
    "ROBOTSTXT_OBEY": True,
    "ROBOTSTXT_USER_AGENT": "belowline",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DOWNLOAD_MAXSIZE": MAX_PAGE_BYTES,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_HANDLERS": dict.fromkeys(["file", "ftp", "s3", "data"]),
    "TWISTED_DNS_RESOLVER": "crawlers.engine.offsite.PublicAddressResolver",
    "CONCURRENT_REQUESTS": WORKERS,
    "CONCURRENT_REQUESTS_PER_DOMAIN": WORKERS,
    "LOG_LEVEL": "CRITICAL",
}
MIDDLEWARES = {
    # Scrapy's own lets a retried request be redirected anywhere.
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    "crawlers.engine.offsite.StayOnSite": 50,
    # After robots.txt on the way out, and before retries on the way back.
    "crawlers.engine.budget.Budget": 555,
    "crawlers.engine.politeness.Manners": 560,
}


class _Channel:
    """Standard output, which nothing that a user's spider prints can reach."""

    def __init__(self) -> None:
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self.secrets: set[str] = set()

    def send(self, message: dict[str, Any]) -> None:
        if report := message.get("report"):
            report["problems"] = [self._redacted(problem, 1) for problem in report["problems"]]
        line = self._redacted(json.dumps(message, default=str), _SHORTEST_KEY)
        print(line, file=self._pipe, flush=True)

    def _redacted(self, text: str, shortest: int) -> str:
        for secret in (each for each in self.secrets if len(each) >= shortest):
            text = text.replace(secret, "[key]").replace(quote(secret, safe=","), "[key]")
        return text

    def send_item(self, item: object) -> None:
        self.send({"threads": [{"fields": {}, "comments": [ItemAdapter(item).asdict()]}]})


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _crawl(order: dict[str, Any], channel: _Channel) -> dict[str, Any]:
    source = Source.model_validate(order["source"])
    spider = (
        own.load(source.spider, Path(order["project_folder"])) if source.spider else NightSpider
    )
    named = [source.url, source.api_url, source.json_recipe and source.json_recipe.api]
    process = AsyncCrawlerProcess(SETTINGS)
    crawler = process.create_crawler(spider)
    ours = {
        "DOWNLOADER_MIDDLEWARES": crawler.settings.getdict("DOWNLOADER_MIDDLEWARES") | MIDDLEWARES,
        "BELOWLINE_SOURCE": source,
        "BELOWLINE_SITES": [*filter(None, named), *own.sites_of(spider)],
        "BELOWLINE_SECRETS": channel.secrets,
    }
    # They outrank the `custom_settings` of a user's spider.
    crawler.settings.update(SETTINGS | ours, priority="cmdline")

    errors = own.ErrorLog()
    if source.spider:
        channel.send({"found": f"the spider {source.spider}", "is_exact": True})
        crawler.signals.connect(channel.send_item, signals.item_scraped)
        process.crawl(crawler, start_urls=getattr(spider, "start_urls", [source.url]))
    else:
        process.crawl(crawler, order=order, send=channel.send)
    process.start(install_signal_handlers=False)

    statistics = crawler.stats.get_stats()
    report = getattr(crawler.spider, "report", None) if spider is NightSpider else None
    return (report or {"problems": errors.problems(statistics)}) | {
        "requests": statistics.get("downloader/request_count", 0)
    }


def main() -> None:
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    channel = _Channel()
    try:
        channel.send({"report": _crawl(order, channel)})
    except BelowlineError as error:
        channel.send({"report": {"problems": [str(error)]}})


if __name__ == "__main__":
    main()
