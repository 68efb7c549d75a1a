"""What a run did, for the terminal and for Prefect's artifacts."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.queries import classifiers, overview, runs
from db.queries.answers import DERIVED
from flows.runtime.wording import counted

NOTHING_NEW = "nothing new"


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Summary(NamedTuple):
    status: str
    headline: str
    stages: Table
    tables: list[Table]
    attention: list[str]
    next_query: str | None
    has_collapse: bool = False  # Whether a classifier's score has collapsed in this run.


def of_run(connection: Connection, run_id: int) -> Summary:
    stages, sources = runs.stages(connection, run_id), runs.sources(connection, run_id)
    statuses = {row.status for row in (*stages, *sources)}
    status = next((bad for bad in ("failed", "degraded") if bad in statuses), "succeeded")
    verdict = "is degraded" if status == "degraded" else status
    scores = score_table(connection)
    attention = [trouble_with(row) for row in sources if row.message]
    attention += [f"{row.stage}: {row.message}" for row in stages if row.status == "failed"]
    attention += classifier_notes(connection)
    if any(row.rows_rejected for row in sources):
        next_query = (
            f"SELECT source, position, reason FROM rejects WHERE run_id = {run_id} LIMIT 20"
        )
    elif scores.rows:
        next_query = (
            "SELECT classifier, label, count(*) FROM predictions GROUP BY 1, 2 ORDER BY 1, 3 DESC"
        )
    else:
        next_query = "SELECT outlet, count(*) FROM comments GROUP BY 1"
    return Summary(
        status,
        f"Run {run_id} {verdict} after {sum(row.seconds or 0 for row in stages):,.1f} s of work.",
        Table(
            "Stages",
            ["stage", "status", "seconds", "what it did"],
            [(row.stage, row.status, round(row.seconds or 0, 1), row.message) for row in stages],
        ),
        [table for table in (source_table(sources), scores) if table.rows],
        attention,
        next_query if sources or scores.rows else None,
        any(row.run_id == run_id for row in overview.collapses(connection)),
    )


def attention(connection: Connection, sources: list[str]) -> list[str]:
    """What needs it in the project as it stands, whichever run left it so."""
    return list(_attention(connection, sources))


def _attention(connection: Connection, sources: list[str]) -> Iterator[str]:
    reads, runs = overview.last_reads(connection, sources), overview.last_runs(connection, 1)
    if not sources:
        yield "There is no source yet. Add one with: belowline run FILE"
    if runs and runs[0].status == "interrupted":
        yield f"Run {runs[0].id} was interrupted. The next run takes up its work."
    for name in sorted(set(sources) - {read.source for read in reads}):
        yield f"{name} has not been read yet. Start with: belowline run"
    for read in reads:
        if read.message:
            yield trouble_with(read)
        elif read.rows_rejected:
            yield (
                f"{read.source}: {counted(read.rows_rejected, 'row')} rejected. The view "
                f"`rejects` says why."
            )
    yield from classifier_notes(connection)
    for stage in overview.last_stages(connection):
        if stage.status == "failed" or (stage.status == "skipped" and stage.message != NOTHING_NEW):
            yield f"{stage.stage}: {stage.message}"


def trouble_with(read: Any) -> str:
    way_out = " To stop reading it, delete it from belowline.toml." * (read.status == "failed")
    return f"{read.source}: {read.message.rstrip('.')}.{way_out}"


def classifier_notes(connection: Connection) -> Iterator[str]:
    for name, note in classifiers.notes(connection).items():
        # That one outlet gives no `outlet` classifier is no cause for concern.
        if name not in DERIVED or "accepts" in note:
            yield f"`{name}` {note}"
    for name in overview.with_chosen_labels(connection):
        if name not in DERIVED:
            yield (
                f"`{name}` has labels that are no random sample, so its scores and any proven "
                "precision hold only for comments like those. Give chosen labels picked_as = "
                "'informative', and label random ones."
            )
    for row in overview.collapses(connection):
        yield (
            f"`{row.subject}` has done far worse on {counted(row.n, 'new label')} in run "
            f"{row.run_id}: its balanced accuracy fell by {row.fall:.2f}. The comments may have "
            "changed, or the way they are labelled."
        )


def source_table(sources: Sequence[Any]) -> Table:
    counts = ["read", "new", "changed", "unchanged", "skipped", "rejected"]
    rows = [
        [row.source, row.status, *(getattr(row, f"rows_{n}") for n in counts)] for row in sources
    ]
    return Table("Sources", ["source", "status", *counts], rows)


def score_table(connection: Connection) -> Table:
    rows = [
        (
            row.subject,
            row.name,
            f"{row.value:.3f}",
            "" if row.low is None else f"{row.low:.3f} to {row.high:.3f}",
            "" if row.chance is None else f"{row.chance:.3f}",
            row.n,
        )
        for row in overview.headline_scores(connection)
    ]
    columns = ["classifier", "metric", "value", "95% interval", "chance", "comments"]
    return Table("Scores on unseen threads", columns, rows)


def as_markdown(summary: Summary) -> str:
    parts = [f"## {summary.headline}"]
    if summary.attention:
        parts += [
            "### Needs attention",
            "\n".join(f"- {as_text(line)}" for line in summary.attention),
        ]
    for table in (summary.stages, *summary.tables):
        cells = [
            [as_text(f"{v:,}" if isinstance(v, int) else str(v)) for v in row] for row in table.rows
        ]
        lines = [table.columns, ["---"] * len(table.columns), *cells]
        parts += [f"### {table.title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    if summary.next_query:
        parts += ["### Try next", f"```sql\n{summary.next_query}\n```"]
    return "\n\n".join(parts)


def as_text(text: str) -> str:
    """Markdown that shows as this very text."""
    return re.sub(r"[\\`*_\[\]<>|#!&~]", r"\\\g<0>", " ".join(text.split()))
