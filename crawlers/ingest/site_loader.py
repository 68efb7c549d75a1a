"""From a crawl into Postgres. Comments are committed with the visits that brought them."""

import logging
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Connection
from xxhash import xxh3_64_hexdigest

from crawlers.ingest.crawl_process import Crawl, Message, RunningCrawl, StartCrawl, trouble_in
from crawlers.ingest.deletions import Ledger
from crawlers.ingest.sink import Sink
from crawlers.ingest.site_reader import row_maker, rows_of
from crawlers.records.extra import say_what_is_left_out
from crawlers.records.rows import Row, Skipped
from crawlers.records.sources import Source
from db.queries import crawls
from db.queries import sources as reads
from db.secret import Pseudonyms

log = logging.getLogger("belowline")

# With other values for these, what earlier nights have visited says nothing.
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
        self._ledger = Ledger(connection, name, source)
        self._positions = count(1)
        self._visits: dict[tuple[str, str], dict[str, Any]] = {}

    def start(self, project_folder: Path, recrawl: bool, start: StartCrawl = Crawl) -> RunningCrawl:
        self._ledger.is_recrawl = recrawl
        visits = crawls.visits(self._connection, self._name, self._scope)
        self._connection.commit()
        return start(self._source, project_folder, "recrawl" if recrawl else "crawl", visits)

    def take(self, message: Message) -> int:
        """Says how many comments the message held."""
        if "found" in message:
            log.info("%s: found %s.", self._name, message["found"])
            # A crawl whose worker was lost begins again, and must find what it has brought.
            self.commit()
            self._ledger.begin(message["is_exact"])
            self._sink.erased.may_get_positions = not message["is_exact"]
        for delivery in message.get("threads", []):
            rows, skipped = rows_of(delivery, self._maker)
            if "thread_id" in delivery["fields"]:
                rows = self._ledger.enter(delivery, rows, len(skipped))
            self._add([*rows, *skipped])
        self._visits |= {(v["kind"], v["address"]): v for v in message.get("visits", [])}
        if "report" in message:
            self._finish(message["report"])
        elif self._sink.is_full:
            self.commit()
        return sum(len(delivery["comments"]) for delivery in message.get("threads", []))

    def commit(self, is_last: bool = False) -> None:
        self._ledger.save()
        crawls.save_visits(self._connection, self._name, self._scope, self._visits.values())
        self._visits = {}
        self._sink.commit(is_last)

    def _add(self, rows: list[Row | Skipped]) -> None:
        for row in rows:
            self._sink.add(next(self._positions), row)

    def _finish(self, report: Message) -> None:
        ledger = self._ledger
        self._add(list(ledger.deletions()))
        if ledger.is_site_changed:
            report["problems"].append(
                f"Only {ledger.kept:,} of {ledger.kept + ledger.missing:,} known comments are "
                "still in their threads. The site may have changed, so none was marked as deleted. "
                "If they really are gone: belowline run --recrawl"
            )
        self._sink.profile.update(
            announced=ledger.announced,
            fetched=ledger.fetched,
            is_incremental=not self._source.spider,
        )
        self._sink.profile.update(f"left_out.{column}" for column in self._maker.left_out)
        say_what_is_left_out(self._name, self._maker.left_out)
        self.commit(is_last=True)

        has_rows = next(self._positions) > 1
        trouble = trouble_in(report) or (None if has_rows else report.get("advice"))
        waiting = crawls.pages_waiting(self._connection, self._name)
        cap = report.get("cap") and f"{report['cap']}. The next run goes on from there."
        reads.save(
            self._connection,
            self.read_id,
            status="succeeded" if not trouble else "degraded" if has_rows else "failed",
            message=trouble or cap,
            requests=report.get("requests", 0),
            pages_failed=len(report["problems"]),
            pages_waiting=waiting,
            is_capped=bool(cap),
        )
        self._connection.commit()
