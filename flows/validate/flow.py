"""validate: bad rows go to `rejects`, and each source is compared with its usual self."""

from contextlib import closing
from functools import partial
from typing import Any

from prefect import State, flow

from analysis.text.privacy import mask_within
from db.queries import progress, rejects, sources
from db.validation.sources import check_source
from flows.runtime.run import IDLE, Outcome, Run, as_stage
from flows.runtime.terminal import bar
from flows.runtime.wording import counted

BATCH_ROWS = 200_000


@flow(name="validate")
def validate() -> State[Any]:
    """Runs Great Expectations on the new rows, and checks each source as a whole."""
    return as_stage("validate", _validate)


def _validate(run: Run) -> Outcome:
    reads = [read.id for read in sources.unchecked(run.connection)]
    if not reads:
        return IDLE
    spans, rows = rejects.to_validate(run.connection, BATCH_ROWS)
    rejected = _validate_rows(run, spans) if rows else 0
    suspect = [name for read in reads if (name := _check_source(run, read))]

    message = f"checked {counted(rows, 'new row')}, rejected {rejected:,}"
    if suspect:
        return Outcome(
            f"{message}; trouble with {', '.join(suspect)}", "degraded", rows, rows - rejected
        )
    return Outcome(message, rows_in=rows, rows_out=rows - rejected)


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


def _check_source(run: Run, read_id: int) -> str | None:
    """The source's name, if something is wrong with it."""
    read = sources.get(run.connection, read_id)
    findings = check_source(read, sources.earlier_reads(run.connection, read.source, read_id))
    rejects.save_findings(run.connection, read_id, findings)
    sources.save(run.connection, read_id, is_checked=True)
    # A source that broke off has its cause on record. What follows from that is no news.
    problems = list(filter(None, findings.values())) if read.status == "succeeded" else []
    if problems:
        status = "failed" if findings["some_comments_came"] else "degraded"
        sources.save(run.connection, read_id, status=status, message=" ".join(problems))
    run.connection.commit()
    return read.source if problems else None
