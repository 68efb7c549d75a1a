"""Reads a site as a stream of rows, for a preview. Nothing is stored."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator
from itertools import count
from pathlib import Path

from crawlers.engine.items import ThreadItem
from crawlers.engine.messages import CommentBatch, CrawlReport, SpiderChosen
from crawlers.ingest.crawl_process import Crawl
from crawlers.ingest.page_ids import with_stored_ids
from crawlers.records.dates import DateReader, decide_order
from crawlers.records.rows import Row, RowMaker, Skipped
from crawlers.records.sources import Source
from db.errors import BelowlineError

log = logging.getLogger("belowline")


def row_maker(name: str, source: Source, pseudonymise: Callable[[str], str | None]) -> RowMaker:
    dates = DateReader(source.timezone, lambda: source.date_order or decide_order([]))
    # A user's spider may yield any key, so its values are judged like those of a file.
    return RowMaker(name, source, dates, pseudonymise, sample=[] if source.spider else None)


def rows_of(thread: ThreadItem, maker: RowMaker) -> tuple[list[Row], list[Skipped]]:
    fields = thread.fields()
    made = [
        Skipped(reason)
        if (reason := comment.pop("skipped", None))
        else maker.make(comment | fields)
        for comment in thread.comments
    ]
    return [r for r in made if isinstance(r, Row)], [r for r in made if isinstance(r, Skipped)]


def describe_site(source: Source, project_folder: Path) -> str:
    if source.spider:
        return f"the spider {source.spider}"
    with Crawl(source, project_folder, "detect") as crawl:
        message = next(iter(crawl))
    if isinstance(message, CrawlReport):
        raise BelowlineError(message.trouble(has_rows=False))
    assert isinstance(message, SpiderChosen)
    return message.title


def read_site(
    name: str, source: Source, project_folder: Path, pseudonymise: Callable[[str], str | None]
) -> Generator[tuple[int, Row | Skipped]]:
    """Yields the rows with their positions, and then raises `BelowlineError` if pages failed."""
    maker, positions = row_maker(name, source, pseudonymise), count(1)
    taken: dict[str, set[str]] = defaultdict(set)
    with Crawl(source, project_folder, "crawl") as crawl:
        for message in crawl:
            match message:
                case SpiderChosen(title):
                    log.info("Found %s.", title)
                case CommentBatch(threads):
                    for thread in threads:
                        rows, skipped = rows_of(thread, maker)
                        if thread.id:
                            rows = with_stored_ids(rows, {}, taken[thread.id])
                            taken[thread.id].update(row.external_id or "" for row in rows)
                        yield from ((next(positions), row) for row in rows)
                        yield from ((next(positions), row) for row in skipped)
                case CrawlReport(cap=cap):
                    if trouble := message.trouble(has_rows=next(positions) > 1):
                        raise BelowlineError(trouble)
                    if cap:
                        log.info("%s, so there may be more.", cap)
