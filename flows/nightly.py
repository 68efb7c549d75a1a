"""The nightly flow: every stage that has work, in order."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from prefect import Flow, State, flow

from db.queries.project import SCRUB, chores
from flows.clean import erasure
from flows.runtime.parameters import Recrawl, Retrain, SourceNames
from flows.runtime.run import IDLE, Outcome, Run, StageError, as_run, record_stage
from flows.runtime.terminal import waiting
from flows.stages import STAGES


def stage_flow(stage: str) -> Flow[..., Any]:
    module = "flows.classify.curves" if stage == "curves" else f"flows.{stage}.flow"
    found: Flow[..., Any] = getattr(import_module(module), stage)
    return found


@flow(name="nightly")
def nightly(
    sources: SourceNames = None, retrain: Retrain = False, recrawl: Recrawl = False
) -> State[Any]:
    """Collects new comments, and brings vectors, predictions and metrics up to date."""
    parameters: dict[str, dict[str, Any]] = {
        "collect": {"sources": sources, "recrawl": recrawl},
        "embed": {"retrain": retrain},
        "words": {"retrain": retrain},
        "classify": {"retrain": retrain},
        "topics": {"retrain": retrain},
    }
    stages = {stage: parameters.get(stage, {}) for stage in STAGES}

    def night(run: Run) -> None:
        run_stages(run, stages)
        if SCRUB in chores(run.connection):
            record_stage(run, "scrub", _scrub)

    return as_run("nightly", night)


def _scrub(run: Run) -> Outcome:
    is_embedded = not run.project.own_database_url
    with waiting("removing erased text"):
        erasure.scrub(run.connection, is_embedded)
    where = "statistics, files and log" if is_embedded else "statistics"
    return Outcome(f"removed erased text from Postgres's {where}")


def run_stages(run: Run, stages: dict[str, dict[str, Any]]) -> None:
    """Those that have work, each with its parameters."""
    for stage, given in stages.items():
        if given.get("retrain") or STAGES[stage](run):
            run.connection.commit()
            with suppress(StageError):  # It is on record, and later stages may have work.
                stage_flow(stage)(**given)
        else:
            record_stage(run, stage, lambda _: IDLE)
