"""collect: from sites and files to raw rows."""

from typing import Any

from prefect import State, flow

from analysis.text.placeholders import is_placeholder
from crawlers.ingest.file_loader import load
from db.errors import BelowlineError
from db.queries import runs, upkeep
from db.queries import sources as reads
from flows.collect.crawling import crawl_sites
from flows.collect.source_run import Read
from flows.runtime.parameters import Recrawl, SourceNames
from flows.runtime.run import Outcome, Run, as_stage
from flows.runtime.terminal import bar
from flows.runtime.wording import counted


@flow(name="collect")
def collect(sources: SourceNames = None, recrawl: Recrawl = False) -> State[Any]:
    """Reads the sources, and stores the comments that are new or have changed."""
    return as_stage("collect", lambda run: _collect(run, sources, recrawl))


def _collect(run: Run, names: list[str] | None, recrawl: bool) -> Outcome:
    known = run.settings.sources
    if not known:
        return Outcome("there is no source yet. Add one with: belowline run FILE", "skipped")
    for name in set(names or []) - known.keys():
        raise BelowlineError(f"There is no source {name!r}. There are: {', '.join(known)}.")
    wanted = list(dict.fromkeys(names or known))
    for name in wanted:
        if known[name].path:
            _load_file(run, name)
    crawl_sites(run, [name for name in wanted if known[name].url], recrawl)

    results = runs.sources(run.connection, run.id)
    read = sum(result.rows_read for result in results)
    stored = sum(result.rows_new + result.rows_changed for result in results)
    upkeep.refresh_statistics(run.connection, "raw_comments", stored)
    came = f"{counted(read, 'row')} from {counted(len(results), 'source')}"
    message = f"read {came}, {stored:,} new or changed"
    if broken := [result.source for result in results if result.status != "succeeded"]:
        return Outcome(f"{message}; trouble with {', '.join(broken)}", "degraded", read, stored)
    return Outcome(message, rows_in=read, rows_out=stored)


def _load_file(run: Run, name: str) -> None:
    read = Read(run, name)
    with read.guarded(), bar(f"reading {name}") as advance:
        read.settle_outlet()
        load(run.connection, read.id, name, read.source, run.pseudonyms, is_placeholder, advance)
        reads.save(run.connection, read.id, status="succeeded")
