"""The child process of a crawl: see `crawlers.web.crawl`."""

import json
import os
import sys
import threading
from importlib.metadata import version
from typing import Any

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess

from crawlers.sources import Source
from crawlers.web.css import CssSpider

MAX_PAGE_BYTES = 20_000_000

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
    "TWISTED_DNS_RESOLVER": "crawlers.web.bounds.PublicAddressResolver",
    "DOWNLOADER_MIDDLEWARES": {
        # Scrapy's own lets a retried request be redirected anywhere.
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        "crawlers.web.bounds.StayOnSite": 50,
        # After robots.txt on the way out, and before retries on the way back.
        "crawlers.web.manners.Manners": 560,
    },
    "CONCURRENT_REQUESTS": 4,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    # In the order found, so that a capped crawl has the threads that a listing shows first.
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    "LOG_LEVEL": "CRITICAL",
}


def _send(message: object) -> None:
    print(json.dumps(message), flush=True)


def _send_page(item: dict[str, Any]) -> None:
    _send(item["comments"])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    source = Source.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    process = AsyncCrawlerProcess(SETTINGS | {"BELOWLINE_START_URL": source.url})
    crawler = process.create_crawler(CssSpider)
    crawler.signals.connect(_send_page, signals.item_scraped)
    process.crawl(crawler, source=source)
    process.start(install_signal_handlers=False)
    assert isinstance(crawler.spider, CssSpider)
    _send({"problems": crawler.spider.problems})


if __name__ == "__main__":
    main()
