"""`belowline status`."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from belowline.output import print_attention, print_table
from db.connection import connect
from db.queries import overview
from flows import summary
from flows.project import Project
from flows.summary import Table
from flows.terminal import inert
from flows.wording import counted

_RUNS_SHOWN = 5


def status() -> None:
    project = Project.current()
    settings = project.settings()
    with project.database() as url, connect(url) as connection:
        counts = overview.comment_counts(connection)
        reads = overview.last_reads(connection, list(settings.sources))
        runs = overview.last_runs(connection, _RUNS_SHOWN)
        tables = [
            summary.source_table(reads)._replace(title="Sources, as last read"),
            Table("Last runs", ["run", "flow", "status", "started", "seconds"], runs),
            Table(
                "Current models",
                ["id", "kind", "subject", "trained", "comments"],
                overview.current_models(connection),
            ),
            summary.score_table(connection),
        ]
        attention = list(_attention(connection, list(settings.sources), reads, runs))

    held = f"{counted(counts.comments, 'comment')} from {counted(counts.outlets, 'outlet')}"
    print(f"{inert(str(project.folder))}: {held}")
    print(
        f"Schedule: {settings.schedule.cron} ({settings.schedule.timezone}), while `belowline "
        f"serve` runs"
    )
    for table in tables:
        if table.rows:
            print_table(table.columns, table.rows, table.title)
    print_attention(attention)
    if not attention:
        print("\nNothing needs attention.")


def _attention(
    connection: Connection, sources: list[str], reads: Sequence[Any], runs: Sequence[Any]
) -> Iterator[str]:
    if not sources:
        yield "There is no source yet. Add one with: belowline run FILE"
    if runs and runs[0].status == "interrupted":
        yield f"Run {runs[0].id} was interrupted. The next run takes up its work."
    for name in sorted(set(sources) - {read.source for read in reads}):
        yield f"{name} has not been read yet. Start with: belowline run"
    for read in reads:
        if read.message:
            yield summary.trouble_with(read)
        elif read.rows_rejected:
            yield (
                f"{read.source}: {counted(read.rows_rejected, 'row')} rejected. The view "
                f"`rejects` says why."
            )
    yield from summary.classifier_notes(connection)
    for stage in overview.last_stages(connection):
        if stage.status == "failed" or (
            stage.status == "skipped" and stage.message != summary.NOTHING_NEW
        ):
            yield f"{stage.stage}: {stage.message}"
