"""classify: keeps the `outlet` classifier, its predictions and its metrics up to date."""

from collections import Counter
from functools import partial
from typing import Any

from prefect import State, flow

from db.queries import models, predictions, progress, texts, upkeep
from flows.batches.scoring import score_span
from flows.fitting import fit_candidate
from flows.learning import publish
from flows.parameters import Retrain
from flows.running import IDLE, Outcome, Run, as_stage
from flows.wording import counted
from flows.working import work_through

MIN_COMMENTS_AN_OUTLET = 30
MAX_OUTLETS = 50
# A refit scores every comment again, so it waits until there is this much more to learn from.
REFIT_AT_GROWTH = 0.2
BATCH_ROWS = 10_000


@flow(name="classify")
def classify(retrain: Retrain = False) -> State[Any]:
    """Scores new and edited comments, and refits the classifier when enough has changed."""
    return as_stage("classify", lambda run: _classify(run, retrain))


def _classify(run: Run, retrain: bool) -> Outcome:
    connection = run.connection
    # A candidate that is already there was interrupted while it was scoring.
    last = models.latest(connection, "classifier", "outlet", "candidate", "current", "declined")
    done = []
    if last is None or last.state != "candidate":
        sizes, classes = _outlets(run, since=last)
        if last is None or retrain or _is_outdated(last, sizes, classes):
            sizes, classes = _outlets(run, since=None) if last else (sizes, classes)
            if len(classes) >= 2:
                done.append(_describe(fit_candidate(run, dict(sizes), classes), len(sizes)))
            elif last is None:
                return Outcome(_what_is_needed(sizes), "skipped")

    model = models.latest(connection, "classifier", "outlet", "candidate", "current")
    assert model
    rows = _score(run, model)
    progress.advance(connection, "classify", progress.latest_revision(connection))
    if model.state == "candidate":
        publish(run, model, "predictions")
    elif not rows and not done:
        return IDLE
    upkeep.refresh_statistics(connection, "predictions", rows)
    return Outcome(
        ", ".join([*done, f"scored {counted(rows, 'comment')}"]), rows_in=rows, rows_out=rows
    )


def _outlets(run: Run, since: models.Model | None) -> tuple[Counter[str], list[str]]:
    """Training comments by outlet, and the outlets that have enough of them to be classes."""
    sizes = Counter[str](since.settings["outlet_sizes"] if since else {})
    sizes.update(
        texts.training_counts_by_outlet(run.connection, after=since.revision if since else 0)
    )
    largest = sizes.most_common(MAX_OUTLETS)
    return sizes, sorted(outlet for outlet, size in largest if size >= MIN_COMMENTS_AN_OUTLET)


def _is_outdated(model: models.Model, sizes: Counter[str], classes: list[str]) -> bool:
    before: dict[str, int] = model.settings["outlet_sizes"]
    has_grown = sizes.total() >= (1 + REFIT_AT_GROWTH) * sum(before.values())
    # A small outlet can multiply while the whole hardly grows.
    has_doubled = any(sizes[outlet] >= 2 * before.get(outlet, 0) for outlet in classes)
    return has_grown or has_doubled or len(classes) > len(model.settings["classes"])


def _score(run: Run, model: models.Model) -> int:
    step = f"score {model.id}"
    backlog = progress.comments_past(run.connection, step, BATCH_ROWS)
    batch = partial(score_span, run.database_url, model.id)
    save = partial(predictions.save, run.connection, model.id)
    work_through(run, step, "scoring", backlog, batch, save)
    return backlog.rows


def _describe(model: models.Model, outlets: int) -> str:
    fitted = f"fitted `outlet` on {counted(model.rows_trained, 'comment')}"
    if (classes := len(model.settings["classes"])) < outlets:
        fitted += f" of the {classes} largest of {outlets:,} outlets"
    if model.state == "declined":
        return f"{fitted}, kept the current model as it does better on validation data"
    return fitted


def _what_is_needed(sizes: Counter[str]) -> str:
    so_far = ", ".join(f"{outlet} has {size:,}" for outlet, size in sizes.most_common(3))
    return (
        f"`outlet` needs two outlets with {MIN_COMMENTS_AN_OUTLET} different training "
        f"comments each; "
        f"so far {'only ' if len(sizes) == 1 else ''}{so_far or 'there are none'}"
    )
