"""A run and its stages: the lock, the record in Postgres, and the state that Prefect shows."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar
from uuid import UUID

from prefect import State, get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterParentFlowRunId
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Completed, Crashed, Failed
from psycopg.errors import DiskFull
from sqlalchemy import Connection

from db import lock, waiting
from db.connection import connect, is_outage
from db.errors import BelowlineError, first_line
from db.queries import runs
from db.queries.project import remember_key
from db.secret import Pseudonyms
from flows.project.folder import Project
from flows.project.settings import Settings, from_environment
from flows.runtime import summary
from flows.runtime.alerts import alert
from flows.runtime.terminal import log, show_messages

Status = Literal["succeeded", "degraded", "failed", "skipped"]
Result = TypeVar("Result")

SECONDS_BEFORE_RETRIES = (2, 30, 120)


class StageError(Exception):
    """What Prefect raises for a flow that ended failed or degraded, and is on record as such."""

    def __init__(self, message: str, run_id: int) -> None:
        super().__init__(message)
        self.run_id = run_id


class Outcome(NamedTuple):
    message: str
    status: Status = "succeeded"
    rows_in: int = 0
    rows_out: int = 0


IDLE = Outcome(summary.NOTHING_NEW, "skipped")


@dataclass(frozen=True)
class Run:
    id: int
    project: Project
    settings: Settings
    pseudonyms: Pseudonyms
    database_url: str
    # It holds the lock. Whatever the run writes goes through it.
    connection: Connection


_current: ContextVar[Run | None] = ContextVar("run", default=None)


def as_run(flow: str, work: Callable[[Run], object]) -> State[Any]:
    """Does the work as the project's only run. The state's result is the run's id."""
    show_messages()
    project = Project.current()
    try:
        run_id, report = _retried(lambda: _once(flow, project, work))
    except Exception as error:
        alert(
            project, _webhook(project), "failed", [f"The run broke off: {first_line(error)}"], None
        )
        raise
    if report.status != "succeeded" or report.has_collapse:
        alert(
            project, _webhook(project), report.status, [report.headline, *report.attention], run_id
        )
    create_markdown_artifact(
        summary.as_markdown(report), key=f"{flow}-summary", description=report.headline
    )
    return _state(report.status, report.headline, run_id)


def _once(
    flow: str, project: Project, work: Callable[[Run], object]
) -> tuple[int, summary.Summary]:
    with project.database() as url, connect(url) as connection:
        lock.acquire(connection)
        with _begun(flow, project, url, connection) as run:
            work(run)
        report = summary.of_run(connection, run.id)
        runs.finish(connection, run.id, report.status)
        connection.commit()
    return run.id, report


def _retried(attempt: Callable[[], Result]) -> Result:
    """Only where Postgres went away, as in a restart. A stage's own failure would just recur."""
    for seconds in SECONDS_BEFORE_RETRIES:
        try:
            return attempt()
        except Exception as error:
            if not is_outage(error):
                raise
            log.warning("Postgres is gone. Trying again in %s s.", seconds)
            time.sleep(seconds)
    return attempt()


def _webhook(project: Project) -> str | None:
    try:
        return project.settings().webhook_url
    except BelowlineError:  # Broken settings are just what it should hear of.
        return from_environment("WEBHOOK_URL")


def as_stage(stage: str, work: Callable[[Run], Outcome]) -> State[Any]:
    """Does the work as a stage of the run under way, or else as a run of its own."""
    if (run := _current.get()) is None:
        return as_run(stage, lambda run: record_stage(run, stage, work))
    outcome = record_stage(run, stage, work)
    create_markdown_artifact(summary.as_text(outcome.message), description=stage)
    return _state(outcome.status, outcome.message, run.id)


def record_stage(run: Run, stage: str, work: Callable[[Run], Outcome]) -> Outcome:
    runs.begin_stage(run.connection, run.id, stage)
    run.connection.commit()
    try:
        outcome = work(run)
    except Exception as error:  # A later stage may still have work that it can do.
        outcome = Outcome(describe_failure(run, error), "failed")
    runs.finish_stage(run.connection, run.id, stage, **outcome._asdict())
    run.connection.commit()
    note = "" if outcome.status == "succeeded" else f"{outcome.status}: "
    log.info("%-9s %s%s", stage, note, outcome.message)
    return outcome


def describe_failure(run: Run, error: Exception) -> str:
    """Also drops what was not committed. The traceback of a surprise goes to a file and the UI."""
    if isinstance(getattr(error, "orig", error), DiskFull) or is_outage(error):
        raise error  # No later stage would fare better.
    if waiting.has_timed_out(error):
        error = waiting.given_up(run.connection)
    if isinstance(error, BelowlineError):
        message = str(error).replace("\n", " ")
    else:
        path = run.project.error_log_path
        with suppress(OSError):  # The surprise may be a full disk.
            path.write_text("".join(traceback.format_exception(error)))
        get_run_logger().error("Unexpected error", exc_info=error)
        message = f"{type(error).__name__}: {first_line(error)} (traceback in {path})"
    run.connection.rollback()
    return message


@contextmanager
def _begun(flow: str, project: Project, url: str, connection: Connection) -> Iterator[Run]:
    settings = project.settings()
    pseudonyms = project.pseudonyms(connection, settings.keep_names)
    remember_key(connection, pseudonyms.fingerprint)
    if killed := runs.close_interrupted(connection):
        _mark_crashed([each for each in killed if str(each) != flow_run.get_id()])
    run_id = runs.begin(connection, flow, UUID(flow_run.get_id()))
    connection.commit()
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(flow_run.get_id()), f"run {run_id}")
    run = Run(run_id, project, settings, pseudonyms, url, connection)
    token = _current.set(run)
    try:
        yield run
    except BaseException:
        log.info("Run %s was interrupted. The next run takes up its work.", run_id)
        with suppress(Exception):  # If Postgres is gone, the next run closes this one.
            connection.rollback()
            runs.close_interrupted(connection)
            connection.commit()
        raise
    finally:
        _current.reset(token)


def _mark_crashed(flow_run_ids: list[UUID]) -> None:
    """A killed run would show as running for ever, and hold its deployment's only slot."""
    if not flow_run_ids:
        return
    with get_client(sync_client=True) as client:
        below = FlowRunFilter(parent_flow_run_id=FlowRunFilterParentFlowRunId(any_=flow_run_ids))
        for run_id in [
            *flow_run_ids,
            *(run.id for run in client.read_flow_runs(flow_run_filter=below)),
        ]:
            with suppress(ObjectNotFound):
                if not (client.read_flow_run(run_id).state or Crashed()).is_final():
                    client.set_flow_run_state(run_id, Crashed(message=runs.INTERRUPTED), force=True)


def _state(status: str, message: str, run_id: int) -> State[Any]:
    # Prefect has no state between the two, and a degraded night must not look green.
    if status in ("failed", "degraded"):
        return Failed(name=status.title(), message=message, data=StageError(message, run_id))
    return Completed(
        name="Skipped" if status == "skipped" else "Completed", message=message, data=run_id
    )
