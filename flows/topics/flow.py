"""The flow `topics`, which finds the topics anew when enough has changed."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from prefect import State, flow

from db.queries import models, progress, upkeep
from db.queries import topics as stored
from flows.runtime.batch_runner import work_through
from flows.runtime.orchestration import as_stage
from flows.runtime.parameters import Retrain
from flows.runtime.run import IDLE, Outcome, Run
from flows.runtime.terminal import bar
from flows.runtime.training_plan import publish
from flows.runtime.wording import counted
from flows.topics.batch import Assigned, assign_span
from flows.topics.pending import has_other_dropped_words

FEWEST_TEXTS = 200
REBUILD_AT_GROWTH = 0.1
# A large collection grows slowly, and its new subjects should not wait for months.
LONGEST_WAIT, WORTH_A_REBUILD = timedelta(days=14), 2000
BATCH_ROWS = 20_000


@flow(name="topics")
def topics(retrain: Retrain = False) -> State[Any]:
    """Gives new and edited comments their topics, and rebuilds those when enough has changed."""
    return as_stage("topics", lambda run: _topics(run, retrain))


def _topics(run: Run, retrain: bool) -> Outcome:
    connection = run.connection
    current = models.latest(connection, "topics", "topics", "current")
    # A candidate that is already there was interrupted while it was assigning.
    candidate = models.latest(connection, "topics", "topics", "candidate")
    was_tainted = models.is_tainted(connection, "topics")
    if not candidate and (retrain or was_tainted or _is_due(run, current)):
        from flows.topics.building import build_candidate

        with bar("finding topics"):
            candidate = build_candidate(run, current)
        connection.commit()
    model = candidate or (None if was_tainted else current)
    rows = _assign(run, model) if model else 0
    did = [_publish(run, candidate)] if candidate else []
    if was_tainted:
        stored.forget_lost(connection, every=models.retire_tainted(connection, "topics"))
    progress.advance(connection, "topics", progress.position(connection, "clean"))
    if model is None:
        need = f"topics need {FEWEST_TEXTS} different training comments, on more than one subject"
        return Outcome(need, "skipped")
    did += [f"assigned {counted(rows, 'comment')}"] if rows else []
    return Outcome(", ".join(did), rows_in=rows, rows_out=rows) if did else IDLE


def _is_due(run: Run, current: models.Model | None) -> bool:
    new = stored.training_count(run.connection, after=current.revision if current else 0)
    if current is None:
        return new >= FEWEST_TEXTS
    return (
        new >= REBUILD_AT_GROWTH * current.settings["training_comments"]
        or (new >= WORTH_A_REBUILD and current.created_at + LONGEST_WAIT < datetime.now(UTC))
        or has_other_dropped_words(run)
    )


def _assign(run: Run, model: models.Model) -> int:
    def save(assigned: Assigned) -> int:
        stored.assign(run.connection, model, *assigned)
        return len(assigned.ids)

    backlog = stored.changed_past(run.connection, step := f"assign {model.id}", BATCH_ROWS)
    batch = partial(assign_span, run.database_url, model.id)
    rows = sum(work_through(run, step, "assigning topics", backlog, batch, save))
    upkeep.refresh_statistics(run.connection, "comment_topics", rows)
    return rows


def _publish(run: Run, model: models.Model) -> str:
    found = {each.pop("id"): each for each in models.load(run.connection, model.id, "topics")[""]}
    new = sum(each["is_new"] for each in found.values())
    stored.publish(run.connection, model.id, found)
    publish(run, model, "comment_topics", "topic_counts")
    for table in ("topics", "topic_counts"):
        upkeep.refresh_statistics(run.connection, table, model.rows_trained * 100)
    return f"found {counted(len(found), 'topic')}" + (f", {new} of them new" if new else "")
