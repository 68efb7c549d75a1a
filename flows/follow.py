"""follow: for a source with a schedule of its own. It collects and scores, and learns nothing."""

from typing import Any

from prefect import State, flow

from flows.nightly import run_stages
from flows.runtime.parameters import SourceNames
from flows.runtime.run import as_run


@flow(name="follow")
def follow(sources: SourceNames = None) -> State[Any]:
    """Collects new comments, and scores them with the current classifiers."""
    stages: dict[str, dict[str, Any]] = {
        "collect": {"sources": sources},
        "validate": {},
        "clean": {},
        "classify": {"fit": False},
    }
    return as_run("follow", lambda run: run_stages(run, stages))
