"""Runs, stages and tasks: each has a record in Postgres or a log, and a state in Prefect."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import UUID

from prefect import State
from prefect.artifacts import create_markdown_artifact
from prefect.exceptions import Pause
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed

from db import lock
from db.connection import connect, is_outage
from db.errors import BelowlineError, first_line
from db.queries import runs
from db.queries.project import remember_key
from flows.project.folder import Project
from flows.runtime import flow_runs, markdown, summary
from flows.runtime.alerts import alert
from flows.runtime.run import Outcome, Run, current_run, describe_failure
from flows.runtime.terminal import UI_ONLY, log, show_messages

Result = TypeVar("Result")

SECONDS_BEFORE_RETRIES = (2, 30, 120)
_LEVELS = {"degraded": logging.WARNING, "failed": logging.ERROR}
_PAUSED = "The run was paused. What it had committed is kept."


class UnsuccessfulError(BelowlineError):
    """Carries the result of a flow or task that ended failed or degraded."""

    def __init__(self, message: str, result: object) -> None:
        super().__init__(message)
        self.result = result


def as_run(flow: str, work: Callable[[Run], object]) -> State[Any]:
    """Does the work as the project's only run. The state's result is the run's summary."""
    show_messages()
    project = Project.current()
    try:
        with flow_runs.gathering_logs():
            report = _retried(lambda: _run_once(flow, project, work))
    except Exception as error:
        alert(project, "failed", [f"The run broke off: {first_line(error)}"], None)
        raise
    for line in report.attention:
        log.warning("Needs attention: %s", line, extra=UI_ONLY)
    if report.status != "succeeded" or report.has_collapse:
        alert(project, report.status, [report.headline, *report.attention], report.run_id)
    create_markdown_artifact(
        markdown.of_summary(report), key=f"{flow}-summary", description=report.headline
    )
    attention = ["Needs attention:", *report.attention] if report.attention else []
    return _state(report.status, " ".join([report.headline, *attention]), report)


def as_stage(stage: str, work: Callable[[Run], Outcome]) -> State[Any]:
    """Does the work as a stage of the run under way, or else as a run of its own."""
    if (run := current_run.get()) is None:
        return as_run(stage, lambda run: record_stage(run, stage, work))
    outcome = record_stage(run, stage, work)
    create_markdown_artifact(markdown.of_message(outcome.message), description=stage)
    return _state(outcome.status, outcome.message, outcome)


def as_task(name: str, work: Callable[[Run], Outcome]) -> State[Any]:
    """Does the work for one source or classifier. Its failure spares the stage's other tasks."""
    run = current_run.get()
    assert run
    outcome = _attempt(run, work)
    level = _LEVELS.get(outcome.status, logging.INFO)
    log.log(level, "%s: %s", name, outcome.message, extra=UI_ONLY)
    return _state(outcome.status, outcome.message, outcome)


def result_of(state: State[Any]) -> Any:
    """Returns the result of a state from this module, also where that is failed or degraded."""
    try:
        return state.result()
    except UnsuccessfulError as error:
        return error.result


def record_stage(run: Run, stage: str, work: Callable[[Run], Outcome]) -> Outcome:
    runs.begin_stage(run.connection, run.id, stage)
    run.connection.commit()
    outcome = _attempt(run, work)
    runs.finish_stage(run.connection, run.id, stage, **outcome._asdict())
    run.connection.commit()
    note = "" if outcome.status == "succeeded" else f"{outcome.status}: "
    log.log(_LEVELS.get(outcome.status, logging.INFO), "%-9s %s%s", stage, note, outcome.message)
    return outcome


def _attempt(run: Run, work: Callable[[Run], Outcome]) -> Outcome:
    try:
        return work(run)
    except Exception as error:
        return Outcome(describe_failure(run, error), "failed")


def _run_once(flow: str, project: Project, work: Callable[[Run], object]) -> summary.Summary:
    with _begin(flow, project) as run:
        work(run)
        report = summary.of_run(run)
        runs.finish(run.connection, run.id, report.status)
        run.connection.commit()
    return report


def _retried(attempt: Callable[[], Result]) -> Result:
    """Tries again where Postgres went away, as in a restart. Any other failure would recur."""
    for seconds in SECONDS_BEFORE_RETRIES:
        try:
            return attempt()
        except Exception as error:
            if not is_outage(error):
                raise
            log.warning("Postgres is gone. Trying again in %s s.", seconds)
            time.sleep(seconds)
    return attempt()


@contextmanager
def _begin(flow: str, project: Project) -> Iterator[Run]:
    flow_run_id = UUID(flow_run.get_id())
    with project.database() as url, connect(url) as connection:
        lock.acquire(connection)
        settings = project.settings()
        pseudonyms = project.pseudonyms(connection, settings.keep_names)
        remember_key(connection, pseudonyms.fingerprint)
        killed = set(runs.close_interrupted(connection)) - {flow_run_id}
        flow_runs.end(killed, Crashed(message=runs.INTERRUPTED))
        run_id = runs.begin(connection, flow, flow_run_id)
        connection.commit()
        flow_runs.take_over(run_id)
        token = current_run.set(run := Run(run_id, project, settings, pseudonyms, url, connection))
        try:
            yield run
        except BaseException as error:
            log.info("Run %s was interrupted. The next run takes up its work.", run_id)
            with suppress(Exception):  # If a server is gone, the next run closes this one.
                connection.rollback()
                runs.close_interrupted(connection)
                connection.commit()
                if isinstance(error, Pause):  # Prefect would leave the stage running.
                    flow_runs.end_parts([flow_run_id], Cancelled(message=_PAUSED))
            raise
        finally:
            current_run.reset(token)


def _state(status: str, message: str, result: object) -> State[Any]:
    message = message.replace("`", "")  # A state's message is shown as plain text.
    # Prefect has no state between the two, and a degraded night must not look green.
    if status in ("failed", "degraded"):
        return Failed(name=status.title(), message=message, data=UnsuccessfulError(message, result))
    name = "Skipped" if status == "skipped" else "Completed"
    return Completed(name=name, message=message, data=result)
