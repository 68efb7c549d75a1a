"""Runs batches here, or on every core where there are enough to pay for starting workers."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TypeVar

import joblib

Work = TypeVar("Work")
Result = TypeVar("Result")

_FEWEST_BATCHES_FOR_A_POOL = 5
# Each worker holds its own copy of a model.
_MAX_WORKERS = 8


def cores() -> int:
    """Within a container's limits."""
    return int(joblib.cpu_count())


def in_order(
    batch: Callable[[Work], Result], work: Sequence[Work]
) -> Iterator[tuple[Work, Result]]:
    workers = min(cores(), _MAX_WORKERS, len(work))
    if workers == 1 or len(work) < _FEWEST_BATCHES_FOR_A_POOL:
        yield from zip(work, map(batch, work), strict=True)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        # Workers stay only a little ahead, so that results do not pile up in memory.
        ahead: deque[Future[Result]] = deque(
            pool.submit(batch, each) for each in work[: workers + 1]
        )
        for index, each in enumerate(work):
            result = ahead.popleft().result()
            ahead.extend(pool.submit(batch, later) for later in work[index + workers + 1 :][:1])
            yield each, result
    finally:
        pool.shutdown(cancel_futures=True)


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
