"""Crawls one site as a researcher would: with Scrapy's defaults, and a pipeline that inserts."""

import sys
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from sqlalchemy import create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from db.connection import sqlalchemy_url


class Base(DeclarativeBase):
    pass


class ScrapedComment(Base):
    __tablename__ = "scraped"
    id: Mapped[str] = mapped_column(primary_key=True)
    thread: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[datetime]
    text: Mapped[str]


class InsertPipeline:
    def __init__(self) -> None:
        engine = create_engine(sqlalchemy_url(sys.argv[2]))
        Base.metadata.create_all(engine)
        self._session = Session(engine)

    def process_item(self, item: dict[str, Any]) -> dict[str, Any]:
        self._session.add(ScrapedComment(**item))
        self._session.commit()
        return item


class PlainSpider(scrapy.Spider):
    name = "plain"

    def parse(self, response: Response) -> Iterator[scrapy.Request]:
        yield from response.follow_all(response.css("h2 a::attr(href)").getall(), self.thread)
        yield from response.follow_all(response.css("a[rel=next]::attr(href)").getall())

    def thread(self, response: Response) -> Iterator[dict[str, Any]]:
        for box in response.css("li.comment"):
            yield {
                "id": box.attrib["id"],
                "thread": response.url,
                "author": box.css(".author::text").get(),
                "created_at": datetime.fromisoformat(box.css("time").attrib["datetime"]),
                "text": " ".join(box.css(".comment-content ::text").getall()),
            }


if __name__ == "__main__":
    process = AsyncCrawlerProcess({"ITEM_PIPELINES": {InsertPipeline: 1}, "LOG_LEVEL": "ERROR"})
    process.crawl(PlainSpider, start_urls=[sys.argv[1]])
    process.start()
