"""One classifier's night: score what is new, then fit a challenger if its labels call for one."""

import shlex
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func

from analysis.classifiers.members import are_neural
from db.errors import BelowlineError
from db.queries import answers, classifiers, models, predictions
from flows.classify import monitoring
from flows.classify.encoder_batch import has_extra, require_extra
from flows.classify.spec import ClassifierSpec
from flows.runtime.run import Run
from flows.runtime.terminal import bar
from flows.runtime.training_plan import publish
from flows.runtime.wording import counted

# A refit scores every comment again. With many labels, it waits for this share of them to change.
MANY_LABELS = 5000
REFIT_AT_CHANGE = 0.2
LONGEST_WAIT = timedelta(days=7)
_ALL_HELD_OUT = (
    ", as all its labels are in held-out threads. Label other threads too, or load the file into "
    "a new project with a `split` column or without its thread column"
)


class Refreshed(NamedTuple):
    did: list[str]
    rows: int
    has_model: bool


def refresh(run: Run, question: ClassifierSpec, label_changes: int, retrain: bool) -> Refreshed:
    connection, name = run.connection, question.name
    pinned_id = classifiers.get(connection, name).pinned_model_id
    current = models.latest(connection, "classifier", name, "current")
    # Whoever has turned `neural` off may have removed the extra as well.
    is_usable = current and (
        question.neural or has_extra() or not are_neural(current.settings["members"])
    )
    rows = monitoring.follow(run, question, current) if current and is_usable else 0
    # A candidate that is already there was interrupted while it was scoring.
    successor = models.latest(connection, "classifier", name, "candidate")
    is_tainted = current is not None and current.id in models.tainted(connection, "classifier")
    did, need = [], None
    if question.neural:
        require_extra()
    if pinned_id and not is_tainted:
        if pinned_id not in models.with_weights(connection, name):
            raise BelowlineError(f"its pinned model is gone. Run: belowline unpin {name}")
        successor = (
            None if current and current.id == pinned_id else models.get(connection, pinned_id)
        )
        did += [f"went back to model {pinned_id} of `{name}`"] if successor else []
        classifiers.save(connection, name, refit_at=None)
    elif not successor and (
        retrain or not current or is_tainted or _is_due(run, question, label_changes)
    ):
        sizes = answers.training_sizes(connection, name)
        if question.classes(sizes):
            from flows.classify.fitting import fit_challenger

            with bar(f"fitting {name}"):
                challenger = fit_challenger(run, question, sizes, label_changes)
            did.append(_describe(challenger))
            successor = challenger if challenger.state == "candidate" else None
        else:
            need = question.what_is_needed(sizes)
            if not sizes and not question.is_derived and classifiers.has_labels(connection, name):
                need += _ALL_HELD_OUT
        classifiers.save(connection, name, refit_at=None)
    if successor:
        monitoring.score_backlog(run, question, successor)
        rows = predictions.count(connection, successor.id)
        classifiers.save(connection, name, measured_at=func.now())
        publish(run, successor, "predictions")
    elif current and is_tainted:  # Too little is left to learn from.
        models.set_state(connection, current.id, "retired")
        models.prune(connection)
        current = None
    if is_tainted:
        classifiers.save(connection, name, pinned_model_id=None)
    model = successor or current
    note = need or (model and _note(run, model))
    # That one outlet gives no `outlet` classifier is no cause for concern.
    is_asked_for = not question.is_derived or question.settings.min_precision
    classifiers.save(connection, name, note=note, needs_attention=bool(note and is_asked_for))
    connection.commit()
    return Refreshed(did, rows, model is not None)


def _is_due(run: Run, question: ClassifierSpec, label_changes: int) -> bool:
    last = models.latest(
        run.connection, "classifier", question.name, "current", "declined", "retired"
    )
    current = models.latest(run.connection, "classifier", question.name, "current")
    assert last and current
    before = Counter[str](last.settings["sizes"])
    changes = label_changes - last.settings["label_changes"]
    if current.settings["demand"] != question.demand or (changes and before.total() < MANY_LABELS):
        return True
    if changes:
        # Rules give many labels, and people's few must not wait for those.
        given = list(answers.given(run.connection, question.name))
        if given[0] < MANY_LABELS and given != last.settings["given_labels"]:
            return True
        sizes = answers.training_sizes(run.connection, question.name)
    elif question.is_derived:
        sizes = before + answers.training_sizes(run.connection, question.name, after=last.revision)
    else:
        return False
    if not (changes := max(changes, sizes.total() - before.total())):
        return False
    refit_at = last.created_at + LONGEST_WAIT
    classifiers.save(run.connection, question.name, refit_at=refit_at)
    # A small class can multiply while the whole hardly grows.
    classes = question.classes(sizes)
    return (
        changes >= REFIT_AT_CHANGE * before.total()
        or any(sizes[label] >= 2 * before[label] for label in classes)
        or len(classes) != len(last.settings["classes"])
        or refit_at < datetime.now(UTC)
    )


def _describe(model: models.Model) -> str:
    fitted = f"fitted `{model.subject}` on {counted(model.rows_trained, 'comment')}"
    classes, labels = len(model.settings["classes"]), len(model.settings["sizes"])
    if classes < labels:
        kind = "outlets" if model.subject == "outlet" else "labels"
        fitted += f" of the {classes} largest of {labels:,} {kind}"
    if model.state == "declined":
        return f"{fitted}, kept the current model as it is clearly better"
    return fitted


def _note(run: Run, model: models.Model) -> str | None:
    """What the user should know before trusting it."""
    settings, notes = model.settings, []
    more = f"belowline label {shlex.quote(model.subject)} --random"
    splits = models.measured_splits(run.connection, model.id)
    if not splits:
        notes.append(f"is unmeasured: rules and informative picks prove nothing. Run: {more}")
    elif model.headline_split == "out_of_fold" and settings["splits_a_thread"]:
        notes.append(
            "has nearly all examples of a label in one thread, so its scores say little about "
            f"other threads. Run: {more}"
        )
    elif model.headline_split not in splits:
        notes.append("has no labelled test comment, so only its out-of-fold scores are known")
    if settings["min_precision"] and settings["threshold"] is None:
        last = models.latest(run.connection, "classifier", model.subject, "current", "declined")
        needed = (last or model).settings.get("labels_needed")
        way = (
            f"About {needed:,} more random labels would show it: {more}"
            if needed
            else "It needs to learn from more labels"
        )
        notes.append(
            f"accepts nothing, as a precision of {settings['min_precision']} is not proven. {way}"
        )
    return "; it ".join(notes) or None
