"""Crawls sites side by side. Sources on one host take turns, so that its delay holds."""

import time
from contextlib import closing
from urllib.parse import urlsplit

from analysis.text.placeholders import is_placeholder
from crawlers.ingest.concurrent_crawls import SideBySide
from crawlers.ingest.crawl_process import Crawl, StartCrawl
from crawlers.ingest.site_loader import SiteLoader
from flows.collect.source_run import Read
from flows.runtime.run import Run
from flows.runtime.terminal import bar

MOST_AT_ONCE = 8
# A polite crawl is slow, and what it has found should not wait for a full batch.
_SECONDS_BETWEEN_COMMITS = 2


def crawl_sites(run: Run, names: list[str], recrawl: bool) -> None:
    if run.settings.dask_scheduler and names:
        from flows.runtime.cluster import cluster

        with cluster(run.settings.dask_scheduler) as workers:
            _crawl_sites(run, names, recrawl, workers.crawl)
    else:
        _crawl_sites(run, names, recrawl, Crawl)


def _crawl_sites(run: Run, names: list[str], recrawl: bool, start: StartCrawl) -> None:
    waiting = {name: _host(run, name) for name in names}
    loaders: dict[str, tuple[Read, SiteLoader]] = {}
    commit_at = time.monotonic() + _SECONDS_BETWEEN_COMMITS
    with closing(SideBySide()) as crawls, bar("crawling") as advance:
        while waiting or crawls.running:
            busy = {_host(run, name) for name in crawls.running}
            name = next((name for name, host in waiting.items() if host not in busy), None)
            if name is not None and len(busy) < MOST_AT_ONCE:
                del waiting[name]
                read = Read(run, name)
                with read.guarded():
                    read.settle_outlet()
                    loader = SiteLoader(
                        run.connection, read.id, name, read.source, run.pseudonyms, is_placeholder
                    )
                    crawls.add(name, loader.start(run.project.folder, recrawl, start))
                    loaders[name] = read, loader
                continue

            if came := crawls.next_message(_SECONDS_BETWEEN_COMMITS):
                read, loader = loaders[came[0]]
                if not read.has_failed:
                    with read.guarded():
                        advance(loader.take(came[1]))
            is_time = time.monotonic() > commit_at
            commit_at = time.monotonic() + _SECONDS_BETWEEN_COMMITS if is_time else commit_at
            for name, crawl in crawls.running.items():
                read, loader = loaders[name]
                if read.has_failed:
                    crawl.stop()
                elif is_time:
                    with read.guarded():
                        loader.commit()


def _host(run: Run, name: str) -> str:
    return urlsplit(run.settings.sources[name].url or "").netloc.lower().removeprefix("www.")
