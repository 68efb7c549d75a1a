"""classify: keeps each classifier, its predictions and its metrics up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import State, flow

from db.queries import classifiers, models, progress, queue, upkeep
from flows.classify.encoding import tend_encoder
from flows.classify.lifecycle import Refreshed, refresh
from flows.classify.monitoring import follow
from flows.classify.pending import classifier_inputs
from flows.classify.queueing import refill
from flows.classify.rules import apply_rules
from flows.classify.shares import update_chances, update_shares
from flows.classify.spec import ClassifierSpec, all_questions
from flows.runtime.orchestration import as_stage
from flows.runtime.parameters import Fit, Retrain
from flows.runtime.run import IDLE, Outcome, Run, describe_failure
from flows.runtime.wording import counted


@flow(name="classify")
def classify(retrain: Retrain = False, fit: Fit = True) -> State[Any]:
    """Scores new and edited comments, and refits each classifier whose labels have changed."""
    return as_stage("classify", lambda run: _classify(run, retrain) if fit else _only_score(run))


def _only_score(run: Run) -> Outcome:
    rows = [0]
    for question in all_questions(run.connection, run.settings):
        if model := models.latest(run.connection, "classifier", question.name, "current"):
            rows.append(follow(run, question, model))
            if rows[-1]:
                update_shares(run.connection, question.name)
                run.connection.commit()
    scored = max(rows)
    return (
        Outcome(f"scored {counted(scored, 'comment')}", "succeeded", scored, scored)
        if scored
        else IDLE
    )


def _classify(run: Run, retrain: bool) -> Outcome:
    connection, failures = run.connection, list[str]()

    @contextmanager
    def sparing_the_others(name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            failures.append(f"`{name}`: {describe_failure(run, error)}")
        connection.commit()

    questions = all_questions(connection, run.settings)
    for question in questions:
        with sparing_the_others(question.name):
            apply_rules(run, question, afresh=retrain)
            queue.count_drawn_picks(connection, question.name)
    inputs, changes = classifier_inputs(run), classifiers.label_changes(connection)
    upkeep.refresh_statistics(connection, "labels", sum(changes.values()))
    results = []
    for question in questions:
        with sparing_the_others(question.name):
            results.append(_tend(run, question, changes.get(question.name, 0), retrain))
    with sparing_the_others("neural"):
        tend_encoder(run, is_wanted=any(question.neural for question in questions))
    if not failures:
        progress.advance(connection, "classify", progress.position(connection, "clean"))
        progress.advance(connection, "classifier inputs", inputs)
    return _outcome(run, results, failures)


def _tend(run: Run, question: ClassifierSpec, label_changes: int, retrain: bool) -> Refreshed:
    name, is_configured = question.name, question.name in run.settings.classifiers
    is_asked = name == "outlet" or is_configured or classifiers.has_labels(run.connection, name)
    if not (is_asked and question.settings.enabled):
        classifiers.drop(run.connection, name)
        return Refreshed([], 0, has_model=False)
    if name != "outlet":
        update_chances(run.connection, name, label_changes)
    refreshed = refresh(run, question, label_changes, retrain)
    update_shares(run.connection, name)
    if not question.is_derived:
        refill(run.connection, run.database_url, name, label_changes)
    return refreshed


def _outcome(run: Run, results: list[Refreshed], failures: list[str]) -> Outcome:
    did = [line for result in results for line in result.did]
    rows = max((result.rows for result in results), default=0)
    did += [f"scored {counted(rows, 'comment')}"] if rows else []
    if failures:
        return Outcome("; ".join([*failures, *did]), "failed", rows, rows)
    if not any(result.has_model for result in results):
        needs = [f"`{name}` {note}" for name, note in classifiers.notes(run.connection).items()]
        return Outcome("; ".join(needs), "skipped") if needs else IDLE
    return Outcome(", ".join(did), rows_in=rows, rows_out=rows) if did else IDLE
