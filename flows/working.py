"""The rule that makes nights incremental and crashes harmless, in one place."""

from collections.abc import Callable
from typing import TypeVar

from db.queries import progress
from flows.batches.pool import in_order
from flows.running import Run
from flows.terminal import bar

Result = TypeVar("Result")
Saved = TypeVar("Saved")


def work_through(
    run: Run,
    step: str,
    doing: str,
    backlog: progress.Backlog,
    batch: Callable[[progress.Span], Result],
    save: Callable[[Result], Saved],
) -> list[Saved]:
    """Commits each batch's results together with the step's progress."""
    saved = []
    with bar(doing, len(backlog.spans)) as advance:
        for span, result in in_order(batch, backlog.spans):
            saved.append(save(result))
            progress.advance(run.connection, step, span.until)
            run.connection.commit()
            advance(1)
    return saved
