"""The flow `validate`. Bad rows go to `rejects`, and a task compares each source with its past."""

from contextlib import closing
from functools import partial
from typing import Any

from prefect import State, flow, task
from prefect.cache_policies import NO_CACHE

from analysis.text.privacy import mask_within
from db.queries import progress, rejects, sources
from db.validation.sources import findings_for
from flows.runtime.attention import trouble_with
from flows.runtime.orchestration import as_stage, as_task, result_of
from flows.runtime.run import IDLE, Outcome, Run, Status
from flows.runtime.terminal import bar
from flows.runtime.wording import counted

BATCH_ROWS = 200_000


@flow(name="validate")
def validate() -> State[Any]:
    """Runs Great Expectations on the new rows, and checks each source as a whole."""
    return as_stage("validate", _validate)


@task(task_run_name="{name}", cache_policy=NO_CACHE)
def check_source(name: str, source_run_id: int) -> State[Any]:
    return as_task(name, lambda run: _check_source(run, source_run_id))


def _validate(run: Run) -> Outcome:
    if not (source_runs := sources.unchecked(run.connection)):
        return IDLE
    spans, rows = rejects.to_validate(run.connection, BATCH_ROWS)
    rejected = _validate_rows(run, spans) if rows else 0
    troubles = []
    for each in source_runs:
        outcome = result_of(check_source(each.source, each.id, return_state=True))
        if outcome.status in ("degraded", "failed"):
            troubles.append(f"{each.source}: {outcome.message}")
    message = "; ".join([f"checked {counted(rows, 'new row')}, rejected {rejected:,}", *troubles])
    status: Status = "degraded" if troubles else "succeeded"
    if sources.unchecked(run.connection):  # A check has itself broken off.
        status = "failed"
    return Outcome(message, status, rows, rows - rejected)


def _validate_rows(run: Run, spans: list[progress.Span]) -> int:
    mask = partial(mask_within, pseudonymise=run.pseudonyms.of)
    rejected = 0
    with bar("validating", len(spans)) as advance:
        from db.validation.rows import RowValidator

        with closing(RowValidator(run.database_url)) as validator:
            for span in spans:
                verdicts = validator.validate(span)
                rejected += rejects.apply_verdicts(run.connection, span, verdicts, mask)
                run.connection.commit()
                advance(1)
    return rejected


def _check_source(run: Run, source_run_id: int) -> Outcome:
    connection = run.connection
    read = sources.get(connection, source_run_id)
    earlier = sources.earlier_reads(connection, read.source, read.id)
    findings = findings_for(read, earlier, rejects.count_first_seen(connection, read.id))
    rejects.save_findings(connection, read.id, findings)
    sources.save(connection, read.id, is_checked=True)
    # A source that broke off has its cause on record, and what follows from that is no news.
    outcome = Outcome("it was not read to its end", "skipped")
    if read.status == "succeeded":
        status: Status = "succeeded"
        if problems := " ".join(filter(None, findings.values())):
            status = "failed" if findings["some_comments_came"] else "degraded"
            sources.save(connection, read.id, status=status, message=problems)
        trouble = trouble_with(connection, sources.get(connection, read.id))
        outcome = Outcome(trouble or "all checks hold", status)
    connection.commit()
    return outcome
