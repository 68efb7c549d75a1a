"""Runs batches and crawls on the workers of a Dask scheduler, as Prefect tasks."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import distributed
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect_dask.task_runners import DaskTaskRunner

from crawlers.engine.messages import CrawlMode, CrawlReport, Message, decode, encode
from crawlers.ingest.crawl_process import Crawl
from crawlers.records.sources import Source
from db.errors import BelowlineError
from flows.runtime.model_cache import begin_stage
from flows.runtime.pool import Pool

_SECONDS_TO_CONNECT = 30
SECONDS_WITHOUT_WORKERS = 180
_QUEUE_SIZE = 20
# A run that takes no message for this long is gone.
_SECONDS_TO_DELIVER = 300


@task(name="batch", cache_policy=NO_CACHE)
def _batch(work: Callable[[], Any], stage: str) -> Any:
    begin_stage(stage)
    return work()


class _DaskFuture:
    """A future that gives up when all workers are gone, where Dask would wait for ever."""

    def __init__(self, future: Any, client: distributed.Client) -> None:
        self._future, self._client, self._had_workers_at = future, client, time.monotonic()

    def is_over(self) -> bool:
        if self._future.wrapped_future.done():
            return True
        if self._client.status == "running" and self._client.nthreads():
            self._had_workers_at = time.monotonic()
        return time.monotonic() - self._had_workers_at > SECONDS_WITHOUT_WORKERS

    def result(self) -> Any:
        while not self.is_over():
            self._future.wait(timeout=1)
        if not self._future.wrapped_future.done():
            raise BelowlineError("All Dask workers are gone. The next run takes up their work.")
        return self._future.result()


class Cluster:
    def __init__(self, runner: DaskTaskRunner) -> None:
        self._runner, self._stage = runner, uuid4().hex
        # Prefect pickles the submitter's context, and that of a crawl's task cannot be pickled.
        self._flow_context = copy_context()

    def submit(self, batch: Callable[[Any], Any], work: Any) -> _DaskFuture:
        # It goes as one callable, since Dask and Prefect both take tuples and lists apart.
        parameters = {"work": partial(batch, work), "stage": self._stage}
        future = self._flow_context.copy().run(self._runner.submit, _batch, parameters)
        return _DaskFuture(future, self._runner.client)

    def as_pool(self) -> Pool:
        return Pool(self.submit, sum(self._runner.client.nthreads().values()))

    def crawl(
        self, source: Source, folder: Path, mode: CrawlMode, visits: Sequence[object]
    ) -> "RemoteCrawl":
        name, client = f"crawl {uuid4()}", self._runner.client
        queue = distributed.Queue(name, client, _QUEUE_SIZE)
        job = self.submit(_crawl, (name, source, folder, mode, visits))
        return RemoteCrawl(job, queue, distributed.Event(name, client))


@contextmanager
def cluster(address: str) -> Iterator[Cluster]:
    with ExitStack() as stack:
        try:
            runner = DaskTaskRunner(address=address, client_kwargs={"timeout": _SECONDS_TO_CONNECT})
            stack.enter_context(runner).client.wait_for_workers(1, _SECONDS_TO_CONNECT)
        except (OSError, ValueError, distributed.TimeoutError):
            raise BelowlineError(
                f"No Dask scheduler with a worker answers at {address}. Start them, or take "
                "dask_scheduler out of the settings."
            ) from None
        yield Cluster(runner)


class RemoteCrawl:
    """A crawl on a Dask worker. If that is lost, Dask starts the crawl again on another."""

    def __init__(
        self, job: _DaskFuture, queue: distributed.Queue, stopped: distributed.Event
    ) -> None:
        self._job, self._queue, self._stopped = job, queue, stopped
        self._is_stopped = False

    def __iter__(self) -> Iterator[Message]:
        while not self._is_stopped:
            try:
                has_ended = self._job.is_over()
                yield (message := decode(self._queue.get(timeout=1)))
                if isinstance(message, CrawlReport):
                    return
            except distributed.TimeoutError:
                self._is_stopped |= has_ended
            except OSError:
                break
        yield CrawlReport(["The crawl was lost on its Dask worker."])

    def stop(self) -> None:
        self._is_stopped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        with suppress(OSError):
            self._stopped.set()


def _crawl(job: tuple[Any, ...]) -> None:
    name, *arguments = job
    client = distributed.get_client()
    queue, stopped = distributed.Queue(name, client), distributed.Event(name, client)
    with Crawl(*arguments) as crawl:
        for message in crawl:
            if stopped.is_set():
                return
            queue.put(encode(message), timeout=_SECONDS_TO_DELIVER)
