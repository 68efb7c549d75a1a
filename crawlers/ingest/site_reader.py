"""A site as a stream of rows, for looking at it. Nothing is remembered."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator
from itertools import count
from pathlib import Path

from crawlers.ingest.crawl_process import Crawl, Message, trouble_in
from crawlers.ingest.page_ids import recognise
from crawlers.records.dates import DateReader, decide_order
from crawlers.records.rows import Row, RowMaker, Skipped
from crawlers.records.sources import Source
from db.errors import BelowlineError

log = logging.getLogger("belowline")


def row_maker(name: str, source: Source, pseudonymise: Callable[[str], str | None]) -> RowMaker:
    dates = DateReader(source.timezone, lambda: source.date_order or decide_order([]))
    # A user's spider may yield any key, so its values are judged like those of a file.
    return RowMaker(name, source, dates, pseudonymise, sample=[] if source.spider else None)


def rows_of(thread: Message, maker: RowMaker) -> tuple[list[Row], list[Skipped]]:
    made = [
        Skipped(why)
        if (why := comment.pop("skipped", None))
        else maker.make(comment | thread["fields"])
        for comment in thread["comments"]
    ]
    return [r for r in made if isinstance(r, Row)], [r for r in made if isinstance(r, Skipped)]


def describe_site(source: Source, project_folder: Path) -> str:
    if source.spider:
        return f"the spider {source.spider}"
    with Crawl(source, project_folder, "detect") as crawl:
        message = next(iter(crawl))
    if "report" in message:
        raise BelowlineError(trouble_in(message["report"]))
    return str(message["found"])


def read_site(
    name: str, source: Source, project_folder: Path, pseudonymise: Callable[[str], str | None]
) -> Generator[tuple[int, Row | Skipped]]:
    """Raises `BelowlineError` if pages failed, after the rows that did come."""
    maker, positions = row_maker(name, source, pseudonymise), count(1)
    taken: dict[str | None, set[str]] = defaultdict(set)
    with Crawl(source, project_folder, "crawl") as crawl:
        for message in crawl:
            if "found" in message:
                log.info("Found %s.", message["found"])
            for thread in message.get("threads", []):
                rows, skipped = rows_of(thread, maker)
                if thread_id := thread["fields"].get("thread_id"):
                    rows = recognise(rows, {}, taken[thread_id])
                    taken[thread_id].update(row.external_id or "" for row in rows)
                yield from ((next(positions), row) for row in rows)
                yield from ((next(positions), row) for row in skipped)
    report = message["report"]
    if trouble := trouble_in(report) or (next(positions) == 1 and report.get("advice")):
        raise BelowlineError(trouble)
    if report.get("cap"):
        log.info("%s, so there may be more.", report["cap"])
