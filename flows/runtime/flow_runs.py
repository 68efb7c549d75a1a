"""Keeps Prefect's flow runs true to what happens: their names, logs and final states."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import UUID

from prefect import State, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Cancelled

from db.errors import BelowlineError
from flows.runtime.terminal import log

UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def flow_runs_with(**conditions: object) -> FlowRunFilter:
    return FlowRunFilter.model_validate(conditions)


def take_over(run_id: int) -> None:
    """Names the flow run after its run, and cancels the waiting ones whose work it will do.

    So of several missed nights one is run, while a night that falls due later waits its turn.
    """
    context = FlowRunContext.get()
    assert context and context.flow_run
    own = context.flow_run
    with get_client(sync_client=True) as client:
        if own.auto_scheduled or not own.deployment_id:  # Any other may have a typed name.
            client.set_flow_run_name(own.id, f"run {run_id}")
        if not own.deployment_id:
            return
        due = flow_runs_with(
            deployment_id={"any_": [own.deployment_id]},
            state={"type": {"any_": ["SCHEDULED"]}},
            expected_start_time={"before_": datetime.now(UTC)},
        )
        for other in client.read_flow_runs(flow_run_filter=due):
            if other.parameters == own.parameters:
                covered: State[None] = Cancelled(message=f"Run {run_id} does this run's work.")
                client.set_flow_run_state(other.id, covered, force=True)


def end(flow_run_ids: Collection[UUID], state: State[None]) -> None:
    """Gives this state to those that still show as running, and to their stages and tasks."""
    if flow_run_ids:
        unfinished = flow_runs_with(id={"any_": flow_run_ids}, state=UNFINISHED)
        with get_client(sync_client=True) as client:
            for run in client.read_flow_runs(flow_run_filter=unfinished):
                client.set_flow_run_state(run.id, state.fresh_copy(), force=True)
        end_parts(flow_run_ids, state)


def end_parts(flow_run_ids: Collection[UUID], state: State[None]) -> None:
    """Does the same for only the stages and tasks of these flow runs."""
    ids = {"any_": flow_run_ids}
    with get_client(sync_client=True) as client:
        stages = client.read_flow_runs(flow_run_filter=flow_runs_with(parent_flow_run_id=ids))
        end([stage.id for stage in stages], state)
        tasks = TaskRunFilter.model_validate({"flow_run_id": ids, "state": UNFINISHED})
        for task in client.read_task_runs(task_run_filter=tasks):
            client.set_task_run_state(task.id, state.fresh_copy(), force=True)


@contextmanager
def gathering_logs() -> Iterator[None]:
    """Repeats in this flow run's log what its stages log, so that one tab shows the whole night."""
    logger, own_id = get_run_logger(), flow_run.get_id()

    class Repeater(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if flow_run.get_id() != own_id and not record.exc_info:
                logger.log(record.levelno, "%s", record.getMessage())

    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_drop_needless_traceback)
    log.addHandler(handler := Repeater())
    try:
        yield
    finally:
        log.removeHandler(handler)


def _drop_needless_traceback(record: logging.LogRecord) -> bool:
    """Our own errors say all in their message, which a traceback would bury."""
    if record.exc_info and isinstance(record.exc_info[1], BelowlineError | None):
        record.exc_info = None
    return True
