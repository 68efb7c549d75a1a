"""Fits a challenger, measures it, and decides whether it takes over."""

from collections import Counter
from typing import Any

import numpy as np

from analysis.classifiers import reasons
from analysis.classifiers.inputs import Embeddings, Training
from analysis.classifiers.prevalence import correction
from analysis.classifiers.scores import Score, balanced_accuracy
from analysis.classifiers.stack import NO_LABEL, Fit, Predictions, Stack
from analysis.classifiers.thresholds import choose_threshold
from db.queries import answers, classifiers, models, predictions, progress, words
from db.queries.answers import Answers
from flows.batches.embedding import load_projection
from flows.batches.scoring import Scorer, load_scorer
from flows.classifying import examples, measuring
from flows.classifying.examples import Examples
from flows.classifying.measuring import Metric, at
from flows.classifying.questions import Question
from flows.running import Run

_STRONGEST_WORDS, _TYPICAL_COMMENTS = 50, 10
_FEWEST_VALIDATION_ROWS = 10


def embeddings(run: Run) -> tuple[int | None, Embeddings]:
    """With the id of the Doc2Vec version."""
    model = models.latest(run.connection, "doc2vec", "comments", "current")
    doc2vec = load_projection(run.database_url, model.id) if model else None
    vectors = None if models.tainted(run.connection, "fasttext") else words.vectors(run.connection)
    return model and model.id, Embeddings(doc2vec, vectors)


def fit_challenger(
    run: Run, question: Question, sizes: Counter[str], label_changes: int
) -> models.Model:
    """Stores it with its metrics and, unless it is declined, with out-of-fold predictions."""
    connection, classes = run.connection, question.classes(sizes)
    positive = question.positive_label(classes)
    train, training = examples.training(connection, question, sizes, classes)
    embedding_id, vectors = embeddings(run)
    fit = Stack.fit(training, vectors)

    fair = np.flatnonzero(train.known.is_fair)[: examples.MAX_HELD_OUT_ROWS * 2]
    measured = {"out_of_fold": (train.known.at(fair), at(fit.out_of_fold, train.rows[fair]))}
    corrections = _corrections(classes, *measured["out_of_fold"])
    settings = {
        "classes": classes,
        "sizes": sizes,
        "members": fit.stack.member_names,
        "label_changes": label_changes,
        "given_labels": answers.given(connection, question.name),
        "corrects_shares": bool(corrections) and corrections[0][2] is not None,
        "demand": question.demand,
        **_acceptance(question, classes, positive, *measured["out_of_fold"]),
    }
    scorer, metrics = Scorer(fit.stack, settings), []
    held = {s: examples.held_out(connection, question, s, classes) for s in ("validation", "test")}
    held = {split: its for split, its in held.items() if len(its.rows)}
    for split, its in held.items():
        measured[split] = its.known, at(fit.stack.predict(its.comments), its.rows)
    for split, (known, said) in measured.items():
        metrics += measuring.of_model(scorer, split, known, said)
    metrics += _of_members(fit, held) + _of_threshold(settings)
    settings["measured_on"] = {split: len(known.ids) for split, (known, _) in measured.items()}
    is_worse = _is_worse(run, question, settings, measured, held)

    model = models.add(
        connection,
        {} if is_worse else fit.stack.state(),
        run_id=run.id,
        kind="classifier",
        subject=question.name,
        embedding_id=embedding_id,
        revision=progress.position(connection, "clean"),
        rows_trained=len(train.rows),
        settings=settings,
    )
    models.add_metrics(connection, run.id, model.id, metrics)
    if is_worse:
        models.set_state(connection, model.id, "declined")
    else:
        _save_findings(run, model.id, fit, training, train)
        classifiers.save_corrections(connection, model.id, corrections)
        curves = measuring.trade_offs(scorer, *measured.get("test", measured["out_of_fold"]))
        classifiers.save_trade_offs(connection, model.id, list(curves))
        rows = scorer.as_rows(at(fit.out_of_fold, train.rows), ["words"] * len(train.rows))
        held_back = zip(train.known.ids.tolist(), rows, strict=True)
        predictions.save_out_of_fold(connection, model.id, held_back, not question.sees_threads)
    connection.commit()
    return models.get(connection, model.id)


def _acceptance(
    question: Question, classes: list[str], positive: str | None, known: Answers, said: Predictions
) -> dict[str, Any]:
    wanted = question.settings.min_precision
    settings = {"positive_label": positive, "min_precision": wanted, "threshold": None}
    if wanted is None or positive is None:
        return settings
    place = classes.index(positive)
    scores = np.where(said.labels == place, said.probabilities[:, place], 0)
    found = choose_threshold(scores, known.labels == place, wanted)
    return settings | {"threshold": found.probability, "labels_needed": found.labels_needed}


def _of_threshold(settings: dict[str, Any]) -> list[Metric]:
    found = (name for name in ("threshold", "labels_needed") if settings.get(name) is not None)
    scores = (Score(name, settings[name], 0, label=settings["positive_label"]) for name in found)
    return [metric | {"n": None} for metric in measuring.as_metrics("out_of_fold", scores)]


def _of_members(fit: Fit, held: dict[str, Examples]) -> list[Metric]:
    metrics = []
    for split in held.keys() & {"test"}:
        known, comments, rows, _ = held[split]
        labels = {name: its[rows] for name, its in fit.member_labels(comments).items()}
        metrics += measuring.of_members(fit.stack.classes, split, known, labels)
        unknown = Score("unknown_word_share", fit.stack.unknown_share(comments.texts), len(rows))
        metrics += measuring.as_metrics(split, [unknown])
    return metrics


def _is_worse(
    run: Run,
    question: Question,
    settings: dict[str, Any],
    measured: dict[str, tuple[Answers, Predictions]],
    held: dict[str, Examples],
) -> bool:
    """The current model's stored predictions are out of fold or unseen, so they compare fairly."""
    current = models.latest(run.connection, "classifier", question.name, "current")
    if current is None or any(current.settings[k] != settings[k] for k in ("classes", "demand")):
        return False
    if current.id in models.tainted(run.connection, "classifier"):
        return False
    if any(settings[k] and not current.settings[k] for k in ("threshold", "corrects_shares")):
        return False  # The labels that `status` asked for have done their job.
    has_validation = settings["measured_on"].get("validation", 0) >= _FEWEST_VALIDATION_ROWS
    known, said = measured["validation" if has_validation else "out_of_fold"]
    if len(known.ids) < _FEWEST_VALIDATION_ROWS:
        return False
    stored = answers.predicted_labels(run.connection, current.id, known.ids)
    theirs = measuring.places(settings["classes"], stored)
    scores = (balanced_accuracy(known.labels, its) for its in (said.labels, theirs))
    if next(scores) >= next(scores):
        return False
    _measure_again(run, current, held)
    return True


def _measure_again(run: Run, model: models.Model, held: dict[str, Examples]) -> None:
    """A model that stays is measured on the labels that have come since."""
    scorer = load_scorer(run.database_url, model.id)
    models.drop_held_out_scores(run.connection, model.id)
    for split, its in held.items():
        said = at(scorer.stack.predict(its.comments), its.rows)
        metrics = measuring.of_model(scorer, split, its.known, said)
        models.add_metrics(run.connection, run.id, model.id, metrics)


def _save_findings(run: Run, model_id: int, fit: Fit, training: Training, train: Examples) -> None:
    rows = reasons.typical_rows(fit, training, _TYPICAL_COMMENTS)
    typical = {label: train.ids[its].tolist() for label, its in rows.items()}
    strongest = reasons.strongest_words(fit, training, _STRONGEST_WORDS)
    classifiers.save_reasons(run.connection, model_id, strongest, typical)


def _corrections(classes: list[str], known: Answers, said: Predictions) -> list[tuple[Any, ...]]:
    has_label = said.labels != NO_LABEL
    truth, predicted = known.labels[has_label], said.labels[has_label]
    found = correction(truth, predicted, len(classes))
    sizes = np.bincount(truth, minlength=len(classes)).tolist()
    return [
        (label, other, *([float(m[k, j]) for m in found] if found else [None, None]), sizes[j])
        for k, label in enumerate(classes)
        for j, other in enumerate(classes)
    ]
