"""Crawls sites side by side, each in a task. Sources on one host take turns, so its delay holds."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import chain, zip_longest
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import allow_failure, quote

from analysis.text.placeholders import is_placeholder
from crawlers.engine.messages import CrawlReport
from crawlers.ingest.crawl_process import Crawl, StartCrawl, poll
from crawlers.ingest.site_loader import SiteLoader
from flows.collect.source_run import SourceRun
from flows.runtime.orchestration import as_task, result_of
from flows.runtime.run import Outcome, Run
from flows.runtime.terminal import bar

MOST_AT_ONCE = 8
# A polite crawl is slow, and what it has found should not wait for a full batch.
_SECONDS_BETWEEN_COMMITS = 2


class SiteCrawler:
    """Holds what the tasks of one stage share."""

    def __init__(self, start: StartCrawl, recrawl: bool, advance: Callable[[int], None]) -> None:
        self._start, self._recrawl, self._advance = start, recrawl, advance
        self.stopping = Event()

    def crawl(self, read: SourceRun) -> Outcome:
        run = read.run
        with read.writing():
            read.settle_outlet()
            loader = SiteLoader(
                run.connection, read.id, read.name, read.source, run.pseudonyms, is_placeholder
            )
            crawl = loader.start(run.project.folder, self._recrawl, self._start)
        if read.has_failed:
            return read.outcome()
        commit_at = time.monotonic() + _SECONDS_BETWEEN_COMMITS
        with closing(poll(crawl, _SECONDS_BETWEEN_COMMITS)) as messages:
            for message in messages:
                with read.writing():
                    if message is not None:
                        self._advance(loader.take(message))
                    if time.monotonic() > commit_at and not isinstance(message, CrawlReport):
                        loader.commit()
                        commit_at = time.monotonic() + _SECONDS_BETWEEN_COMMITS
                if read.has_failed or self.stopping.is_set():
                    break
        return read.outcome()


@task(task_run_name="{name}", cache_policy=NO_CACHE)
def crawl_site(name: str, crawler: SiteCrawler) -> State[Any]:
    return as_task(name, lambda run: crawler.crawl(SourceRun(run, name)))


def crawl_sites(run: Run, names: list[str], recrawl: bool) -> dict[str, Outcome]:
    if not names:
        return {}
    with ExitStack() as stack:
        start: StartCrawl = Crawl
        if run.settings.dask_scheduler:
            from flows.runtime.cluster import cluster

            start = stack.enter_context(cluster(run.settings.dask_scheduler)).crawl
        crawler = SiteCrawler(start, recrawl, stack.enter_context(bar("crawling")))
        threads = stack.enter_context(ThreadPoolTaskRunner[Any](MOST_AT_ONCE))
        stack.callback(crawler.stopping.set)
        futures: dict[str, PrefectFuture[Any]] = {}
        last_on_host: dict[str, list[Any]] = {}
        for host, name in _in_turns(run, names):
            parameters = {"name": name, "crawler": quote(crawler)}
            futures[name] = threads.submit(crawl_site, parameters, last_on_host.get(host))
            last_on_host[host] = [allow_failure(futures[name])]
        for future in as_completed(list(futures.values())):
            future.wait()
            result_of(future.state)  # An outage ends the other crawls at once.
    return {name: result_of(future.state) for name, future in futures.items()}


def _in_turns(run: Run, names: list[str]) -> list[tuple[str, str]]:
    """Pairs each source with its host. Every host's first source comes before any second one."""
    by_host = defaultdict(list)
    for name in names:
        host = urlsplit(run.settings.sources[name].url or "").netloc.lower().removeprefix("www.")
        by_host[host].append((host, name))
    return list(filter(None, chain.from_iterable(zip_longest(*by_host.values()))))
