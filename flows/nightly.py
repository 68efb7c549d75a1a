"""The nightly flow: every stage that has work, in order."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from prefect import Flow, State, flow

from flows.parameters import Recrawl, Retrain, SourceNames
from flows.pending import STAGES
from flows.running import IDLE, Run, StageError, as_run, record_stage


def stage_flow(stage: str) -> Flow[..., Any]:
    found: Flow[..., Any] = getattr(import_module(f"flows.{stage}"), stage)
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
    return as_run("nightly", lambda run: run_stages(run, stages))


def run_stages(run: Run, stages: dict[str, dict[str, Any]]) -> None:
    """Those that have work, each with its parameters."""
    for stage, given in stages.items():
        if given.get("retrain") or STAGES[stage](run):
            run.connection.commit()
            with suppress(StageError):  # It is on record, and later stages may have work.
                stage_flow(stage)(**given)
        else:
            record_stage(run, stage, lambda _: IDLE)
