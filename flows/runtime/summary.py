"""Sums up what a run did, for the terminal and for Prefect's artifacts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.queries import overview, runs
from flows.runtime.attention import needs_attention
from flows.runtime.run import Run


class SummaryTable(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Summary(NamedTuple):
    run_id: int
    status: str
    headline: str
    stages: SummaryTable
    tables: list[SummaryTable]
    attention: list[str]
    next_query: str | None
    has_collapse: bool  # This says whether a classifier's score has collapsed in this run.


def of_run(run: Run) -> Summary:
    connection, run_id = run.connection, run.id
    stages, sources = runs.stages(connection, run_id), runs.sources(connection, run_id)
    statuses = {row.status for row in (*stages, *sources)}
    status = next((bad for bad in ("failed", "degraded") if bad in statuses), "succeeded")
    verdict = "is degraded" if status == "degraded" else status
    scores = score_table(connection)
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
        run_id,
        status,
        f"Run {run_id} {verdict} after {sum(row.seconds or 0 for row in stages):,.1f} s of work.",
        SummaryTable(
            "Stages",
            ["stage", "status", "seconds", "what it did"],
            [(row.stage, row.status, round(row.seconds or 0, 1), row.message) for row in stages],
        ),
        [table for table in (source_table(sources), scores) if table.rows],
        needs_attention(run.project, run.settings, connection),
        next_query if sources or scores.rows else None,
        any(row.run_id == run_id for row in overview.collapses(connection)),
    )


def source_table(sources: Sequence[Any]) -> SummaryTable:
    counts = ["read", "new", "changed", "unchanged", "skipped", "rejected"]
    rows = [
        [row.source, row.status, *(getattr(row, f"rows_{n}") for n in counts)] for row in sources
    ]
    return SummaryTable("Sources", ["source", "status", *counts], rows)


def score_table(connection: Connection) -> SummaryTable:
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
    return SummaryTable("Scores on unseen threads", columns, rows)
