"""Stores a crawl in Postgres. Comments are committed with the visits that brought them."""

import logging
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Connection
from xxhash import xxh3_64_hexdigest

from crawlers.engine.messages import CommentBatch, CrawlReport, Message, SpiderChosen
from crawlers.ingest.crawl_process import Crawl, RunningCrawl, StartCrawl
from crawlers.ingest.deletions import DeletionTracker
from crawlers.ingest.sink import Sink
from crawlers.ingest.site_reader import row_maker, rows_of
from crawlers.records.extra import log_left_out_columns
from crawlers.records.rows import Row, Skipped
from crawlers.records.sources import Source
from db.queries import crawls
from db.queries import sources as reads
from db.secret import Pseudonyms

log = logging.getLogger("belowline")

# A change to one of these settings discards what earlier nights have visited.
_SCOPE = {"url", "platform", "api_url", "css", "json_recipe", "since", "until", "outlet"}


class SiteLoader:
    def __init__(
        self,
        connection: Connection,
        read_id: int,
        name: str,
        source: Source,
        pseudonyms: Pseudonyms,
        is_placeholder: Callable[[str], bool],
    ) -> None:
        self._connection, self.read_id, self._name, self._source = connection, read_id, name, source
        self._scope = xxh3_64_hexdigest(source.model_dump_json(include=_SCOPE).encode())
        self._maker = row_maker(name, source, pseudonyms.of)
        self._sink = Sink(connection, read_id, name, pseudonyms, is_placeholder)
        self._tracker = DeletionTracker(connection, name, source)
        self._positions = count(1)
        self._visits: dict[tuple[str, str], dict[str, Any]] = {}

    def start(self, project_folder: Path, recrawl: bool, start: StartCrawl = Crawl) -> RunningCrawl:
        self._tracker.is_recrawl = recrawl
        visits = crawls.visits(self._connection, self._name, self._scope)
        self._connection.commit()
        return start(self._source, project_folder, "recrawl" if recrawl else "crawl", visits)

    def take(self, message: Message) -> int:
        """Handles one message of the crawl, and returns how many comments it held."""
        match message:
            case SpiderChosen(title, is_exact):
                log.info("%s: found %s.", self._name, title)
                # A crawl whose worker was lost begins again, and must find what it has brought.
                self.commit()
                self._tracker.begin(is_exact)
                self._sink.erased.may_get_positions = not is_exact
            case CommentBatch(threads, visits):
                for thread in threads:
                    rows, skipped = rows_of(thread, self._maker)
                    self._add([*self._tracker.add(thread, rows, len(skipped)), *skipped])
                self._visits |= {visit.key: vars(visit) for visit in visits}
                if self._sink.is_full:
                    self.commit()
                return sum(len(thread.comments) for thread in threads)
            case CrawlReport():
                self._finish(message)
        return 0

    def commit(self, is_last: bool = False) -> None:
        self._tracker.save()
        crawls.save_visits(self._connection, self._name, self._scope, self._visits)
        self._visits = {}
        self._sink.commit(is_last)

    def _add(self, rows: list[Row | Skipped]) -> None:
        for row in rows:
            self._sink.add(next(self._positions), row)

    def _finish(self, report: CrawlReport) -> None:
        tracker = self._tracker
        self._add(list(tracker.deletions()))
        if tracker.is_site_changed:
            report.problems.append(
                f"Only {tracker.kept:,} of {tracker.kept + tracker.missing:,} known comments are "
                "still in their threads. The site may have changed, so none was marked as deleted. "
                "If they really are gone: belowline run --recrawl"
            )
        self._sink.profile.update(
            announced=tracker.announced,
            fetched=tracker.fetched,
            is_incremental=not self._source.spider,
        )
        self._sink.profile.update(f"left_out.{column}" for column in self._maker.left_out)
        log_left_out_columns(self._name, self._maker.left_out)
        self.commit(is_last=True)

        has_rows = next(self._positions) > 1
        trouble = report.trouble(has_rows)
        waiting = crawls.pages_waiting(self._connection, self._name)
        cap = report.cap and f"{report.cap}. The next run goes on from there."
        reads.save(
            self._connection,
            self.read_id,
            status="succeeded" if not trouble else "degraded" if has_rows else "failed",
            message=trouble or cap,
            requests=report.requests,
            pages_failed=len(report.problems),
            pages_waiting=waiting,
            is_capped=bool(cap),
        )
        self._connection.commit()
