"""The rule that makes nights incremental and crashes harmless, in one place."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from db.queries import progress
from flows.runtime.pool import Pool, in_order, local_pool
from flows.runtime.run import Run
from flows.runtime.terminal import bar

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
    with bar(doing, len(backlog.spans)) as advance, _pool(run, len(backlog.spans)) as pool:
        for span, result in in_order(batch, backlog.spans, pool):
            saved.append(save(result))
            progress.advance(run.connection, step, span.until)
            run.connection.commit()
            advance(1)
    return saved


@contextmanager
def _pool(run: Run, batches: int) -> Iterator[Pool | None]:
    if run.settings.dask_scheduler and batches:
        from flows.runtime.cluster import cluster

        with cluster(run.settings.dask_scheduler) as workers:
            yield workers.as_pool()
    else:
        with local_pool(batches) as pool:
            yield pool
