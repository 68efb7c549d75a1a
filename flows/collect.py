"""collect: from sites and files to raw rows."""

from typing import Any

from prefect import State, flow

from crawlers.files.loading import load
from crawlers.sources import Source
from crawlers.web.crawl import IncompleteCrawlError
from db.errors import BelowlineError
from db.queries import runs, upkeep
from db.queries import sources as reads
from flows.parameters import SourceNames
from flows.running import Outcome, Run, as_stage, describe_failure
from flows.terminal import bar
from flows.wording import counted


@flow(name="collect")
def collect(sources: SourceNames = None) -> State[Any]:
    """Reads the sources, and stores the comments that are new or have changed."""
    return as_stage("collect", lambda run: _collect(run, sources))


def _collect(run: Run, names: list[str] | None) -> Outcome:
    known = run.settings.sources
    if not known:
        return Outcome("there is no source yet. Add one with: belowline run FILE", "skipped")
    for name in set(names or []) - known.keys():
        raise BelowlineError(f"There is no source {name!r}. There are: {', '.join(known)}.")
    for name in dict.fromkeys(names or known):
        _collect_source(run, name, known[name])

    results = runs.sources(run.connection, run.id)
    read = sum(result.rows_read for result in results)
    stored = sum(result.rows_new + result.rows_changed for result in results)
    upkeep.refresh_statistics(run.connection, "raw_comments", stored)
    came = f"{counted(read, 'row')} from {counted(len(results), 'source')}"
    message = f"read {came}, {stored:,} new or changed"
    if broken := [result.source for result in results if result.status != "succeeded"]:
        return Outcome(f"{message}; trouble with {', '.join(broken)}", "degraded", read, stored)
    return Outcome(message, rows_in=read, rows_out=stored)


def _collect_source(run: Run, name: str, source: Source) -> None:
    connection = run.connection
    outlet = source.default_outlet(name)
    read_id = reads.begin(connection, run.id, name, outlet, source.background)
    connection.commit()
    try:
        if earlier := reads.stranded_outlet(connection, name, outlet):
            raise BelowlineError(
                f"Its comments are stored under the outlet {earlier!r}, and would be stored again "
                f"under {outlet!r}. Undo that change in belowline.toml, or start a new project."
            )
        with bar(f"reading {name}") as advance:
            load(connection, read_id, name, source, run.pseudonyms, advance)
        reads.save(connection, read_id, status="succeeded")
    except Exception as error:  # A broken source spares the others.
        message = describe_failure(run, error)
        is_partial = (
            isinstance(error, IncompleteCrawlError) and reads.get(connection, read_id).rows_read
        )
        reads.save(
            connection, read_id, status="degraded" if is_partial else "failed", message=message
        )
    connection.commit()
