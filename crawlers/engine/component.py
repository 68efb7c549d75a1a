"""The base class of belowline's middlewares and pipeline."""

from typing import Self

from scrapy.crawler import Crawler


class CrawlerComponent:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
