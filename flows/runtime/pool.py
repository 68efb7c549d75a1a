"""Runs batches here, or on every core where there are enough to pay for starting workers."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

import joblib

Work = TypeVar("Work")
Result = TypeVar("Result")

_FEWEST_BATCHES_FOR_A_POOL = 5
# Each worker holds its own copy of a model.
_MAX_WORKERS = 8


def cores() -> int:
    """Counts the cores, within a container's limits."""
    return int(joblib.cpu_count())


class Job(Protocol):
    def result(self) -> Any: ...


class Pool(NamedTuple):
    submit: Callable[[Callable[[Any], Any], Any], Job]
    workers: int


@contextmanager
def local_pool(batches: int) -> Iterator[Pool | None]:
    """Yields None where this process alone is quicker."""
    workers = min(cores(), _MAX_WORKERS, batches)
    if workers <= 1 or batches < _FEWEST_BATCHES_FOR_A_POOL:
        yield None
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield Pool(pool.submit, workers)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    batch: Callable[[Work], Result], work: Sequence[Work], pool: Pool | None
) -> Iterator[tuple[Work, Result]]:
    if pool is None:
        yield from zip(work, map(batch, work), strict=True)
        return
    # Workers stay only a little ahead, so that results do not pile up in memory.
    ahead = deque(pool.submit(batch, each) for each in work[: pool.workers + 1])
    for index, each in enumerate(work):
        try:
            result = ahead.popleft().result()
            ahead.extend(
                pool.submit(batch, later) for later in work[index + pool.workers + 1 :][:1]
            )
        except BrokenProcessPool:  # One was killed, most likely for its memory. This needs less.
            yield from in_order(batch, work[index:], None)
            return
        yield each, result


def _prepare_worker() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle.
    gc.set_threshold(100_000)  # Batches make many small objects and no cycles.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
