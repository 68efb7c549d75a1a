"""Fits a challenger, measures it, and decides whether it takes over."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from analysis.classifiers import reasons
from analysis.classifiers.inputs import Embeddings, Training
from analysis.classifiers.prevalence import correction
from analysis.classifiers.scores import Score, balanced_accuracy
from analysis.classifiers.stack import NO_LABEL, Exam, Fit, Predictions, Stack
from analysis.classifiers.thresholds import choose_threshold
from db.queries import answers, classifiers, models, predictions, progress, words
from db.queries.answers import Answers
from flows.batches.scoring import Scorer, load_embeddings, load_scorer
from flows.classifying import examples, measuring
from flows.classifying.encoding import current_encoder
from flows.classifying.examples import Examples
from flows.classifying.measuring import Metric, at
from flows.classifying.questions import Question
from flows.running import Run

_STRONGEST_WORDS, _TYPICAL_COMMENTS = 50, 10
_FEWEST_VALIDATION_ROWS = 10


class Versions(NamedTuple):
    """The embeddings that a fit starts from, and their ids."""

    embeddings: Embeddings
    doc2vec_id: int | None
    encoder_id: int | None


def current_versions(run: Run, question: Question) -> Versions:
    encoder_id = current_encoder(run).id if question.neural else None
    doc2vec_id = models.current_id(run.connection, "doc2vec")
    vectors = None if models.tainted(run.connection, "fasttext") else words.vectors(run.connection)
    embeddings = load_embeddings(run.database_url, doc2vec_id, encoder_id)._replace(
        words=vectors, tuning_seconds=60 * question.neural.minutes if question.neural else 0
    )
    return Versions(embeddings, doc2vec_id, encoder_id)


def fit_challenger(
    run: Run, question: Question, sizes: Counter[str], label_changes: int
) -> models.Model:
    """Stores it with its metrics and, unless it is declined, with out-of-fold predictions."""
    connection, classes = run.connection, question.classes(sizes)
    positive = question.positive_label(classes)
    embeddings, doc2vec_id, encoder_id = current_versions(run, question)
    train, training = examples.training(connection, question, sizes, classes, encoder_id)
    fit = Stack.fit(training, embeddings)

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
    scorer, metrics = Scorer(fit.stack, settings), _of_threshold(settings)
    held = {
        split: its
        for split in ("validation", "test")
        if len((its := examples.held_out(connection, question, split, classes, encoder_id)).rows)
    }
    if validation := held.get("validation"):
        said = fit.stack.predict(validation.comments)
        measured["validation"] = validation.known, at(said, validation.rows)
    if test := held.get("test"):
        exam = fit.examine(test.comments)
        measured["test"] = test.known, at(exam.said, test.rows)
        metrics += _of_members(fit, test, exam)
    metrics += measuring.of_costs("train", "fitting_seconds", fit.member_seconds, len(train.rows))
    for split, (known, said) in measured.items():
        metrics += measuring.of_model(scorer, split, known, said)
    settings["measured_on"] = {split: len(known.ids) for split, (known, _) in measured.items()}
    is_worse = _is_worse(run, question, settings, measured, held)

    model = models.add(
        connection,
        {} if is_worse else fit.stack.state(),
        run_id=run.id,
        kind="classifier",
        subject=question.name,
        embedding_id=doc2vec_id,
        encoder_id=encoder_id if fit.stack.uses_encoder else None,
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
        readings = (
            map(np.ndarray.tobytes, fit.readings[train.rows])
            if fit.stack.shape
            else [None] * len(rows)
        )
        held_back = zip(train.known.ids.tolist(), rows, readings, strict=True)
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


def _of_members(fit: Fit, test: Examples, exam: Exam) -> list[Metric]:
    labels = {name: its[test.rows] for name, its in exam.member_labels.items()}
    unknown = fit.stack.unknown_share(test.comments.texts)
    metrics = measuring.of_members(fit.stack.classes, "test", test.known, labels)
    metrics += measuring.as_metrics("test", [Score("unknown_word_share", unknown, len(test.rows))])
    seconds, rows = exam.member_seconds, len(test.comments)
    return metrics + measuring.of_costs("test", "scoring_seconds", seconds, rows)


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
