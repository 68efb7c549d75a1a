"""Chooses a fitted classifier's threshold, and measures it on labels that it has not seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Floats
from analysis.classifiers.inputs import Flags
from analysis.classifiers.sampling import assign_folds
from analysis.classifiers.scores import Score
from analysis.classifiers.stack import Predictions
from analysis.classifiers.stacking import StackClassifier
from analysis.classifiers.thresholds import Threshold, choose_threshold
from db.queries.answers import Answers
from flows.classify import examples, inputs, measuring
from flows.classify.batch import Scorer
from flows.classify.examples import Examples, TrainingData
from flows.classify.measuring import Metric, at
from flows.classify.spec import ClassifierSpec

_HELD_OUT = ("validation", "test")
_THRESHOLD_FOLDS = 10
_ROWS_TO_TIME = 1000


class Evaluation(NamedTuple):
    settings: dict[str, Any]  # With the threshold.
    headline_split: str
    metrics: list[Metric]
    trade_offs: list[tuple[Any, ...]]
    measured: dict[str, tuple[Answers, Predictions]]
    held_out: dict[str, Examples]  # Empty where every label has taught.
    published: Predictions  # For the training set's random comments.


def evaluate(
    connection: Connection,
    question: ClassifierSpec,
    taught: TrainingData,
    fit: StackClassifier,
    settings: dict[str, Any],
    encoder_id: int | None,
) -> Evaluation:
    random = taught.random
    out_of_fold, published = _of_random_labels(connection, question, taught, fit, encoder_id)
    threshold, is_accepted = _threshold(settings, random, out_of_fold, published)
    settings = settings | {"threshold": threshold.probability}
    settings |= {"labels_needed": threshold.labels_needed}
    scorer, metrics = Scorer(fit.model_, settings), _of_threshold(settings)
    measured, held_out = {"out_of_fold": (random, out_of_fold)}, {}
    accepted = {"out_of_fold": is_accepted}
    for split in _HELD_OUT:
        if taught.holds_none_out:
            rows = np.flatnonzero(random.splits == split)
            measured[split] = random.at(rows), at(out_of_fold, rows)
            accepted[split] = is_accepted[rows]
            continue
        its = examples.held_out(connection, question, split, fit.model_.classes, encoder_id)
        if len(its.rows):
            said, of_members = _examined(fit, split, its)
            held_out[split], measured[split] = its, (its.known, said)
            accepted[split] = scorer.accepted(said)
            metrics += of_members
    if taught.holds_none_out:
        metrics += _of_members_out_of_fold(fit, taught)
    rows_trained = len(taught.examples.rows)
    metrics += measuring.of_costs("train", "fitting_seconds", fit.member_seconds_, rows_trained)
    for split, (known, said) in measured.items():
        its_metrics = measuring.of_model(scorer, split, known, said, accepted[split])
        if split == "out_of_fold" and (published.probabilities != said.probabilities).any():
            as_published = measuring.of_model(scorer, split, known, published, accepted[split])
            its_metrics = measuring.spanning(its_metrics, as_published)
        metrics += its_metrics
    settings["measured_on"] = {split: len(known.ids) for split, (known, _) in measured.items()}
    trade_offs = measuring.trade_offs(
        scorer, *measured["test" if "test" in held_out else "out_of_fold"]
    )
    headline = "out_of_fold" if taught.holds_none_out else "test"
    return Evaluation(settings, headline, metrics, list(trade_offs), measured, held_out, published)


def _of_random_labels(
    connection: Connection,
    question: ClassifierSpec,
    taught: TrainingData,
    fit: StackClassifier,
    encoder_id: int | None,
) -> tuple[Predictions, Predictions]:
    """Out of fold, and as published. A text that has not taught is scored by the whole model."""
    both = at(fit.out_of_fold_, taught.random_rows), at(fit.published_, taught.random_rows)
    if len(ids := taught.random.ids[is_new := taught.random_rows < 0]):
        comments = inputs.by_id(connection, ids, question.sees_titles)
        said = fit.model_.predict(inputs.encoded(connection, comments, ids, encoder_id))
        for each in both:
            each.labels[is_new], each.probabilities[is_new] = said
    return both


def proven_threshold(
    known: Answers, both: Sequence[Predictions], place: int, wanted: float
) -> Threshold:
    """It has to hold in unseen threads, and also for the predictions as they are published."""
    is_positive = known.labels == place
    found = [choose_threshold(_scores(s, place), is_positive, wanted, known.weights) for s in both]
    return max(found, key=lambda one: (one.probability or np.inf, one.labels_needed or np.inf))


def _scores(said: Predictions, place: int) -> Floats:
    return np.where(said.labels == place, said.probabilities[:, place], 0)


def _threshold(
    settings: dict[str, Any], known: Answers, *both: Predictions
) -> tuple[Threshold, Flags]:
    """With whether each row is accepted by a threshold that other threads' labels have chosen."""
    is_accepted = np.zeros(len(known.ids), bool)
    if (wanted := settings["min_precision"]) is None:
        return Threshold(None), is_accepted
    place = settings["classes"].index(settings["positive_label"])
    threshold = proven_threshold(known, both, place, wanted)
    if threshold.probability is not None:
        folds = assign_folds((known.labels == place) * 1, known.threads, _THRESHOLD_FOLDS)
        for own in (folds == fold for fold in np.unique(folds)):
            rest = np.flatnonzero(~own)
            found = proven_threshold(known.at(rest), [at(s, rest) for s in both], place, wanted)
            is_accepted[own] = _scores(both[0], place)[own] >= (found.probability or np.inf)
    return threshold, is_accepted


def _of_threshold(settings: dict[str, Any]) -> list[Metric]:
    found = (name for name in ("threshold", "labels_needed") if settings[name] is not None)
    scores = (Score(name, settings[name], 0, label=settings["positive_label"]) for name in found)
    return [metric | {"n": None} for metric in measuring.as_metrics("out_of_fold", scores)]


def _examined(fit: StackClassifier, split: str, held: Examples) -> tuple[Predictions, list[Metric]]:
    """On the test split, each member is also scored alone."""
    if split != "test":
        return at(fit.model_.predict(held.comments), held.rows), []
    exam = fit.predict_by_member(held.comments)
    labels = {name: its[held.rows] for name, its in exam.labels.items()}
    unknown = fit.model_.unknown_share(held.comments.texts)
    metrics = measuring.of_members(fit.model_.classes, split, held.known, labels)
    metrics += measuring.as_metrics(split, [Score("unknown_word_share", unknown, len(held.rows))])
    metrics += measuring.of_costs(split, "scoring_seconds", exam.seconds, len(held.comments))
    return at(exam.of_stack, held.rows), metrics


def _of_members_out_of_fold(fit: StackClassifier, taught: TrainingData) -> list[Metric]:
    place_of = np.full(len(taught.training.labels) + 1, -1)
    place_of[fit.blend_sample_.rows] = np.arange(len(fit.blend_sample_.rows))
    places = place_of[taught.random_rows]
    timed = taught.training.comments.take(fit.blend_sample_.rows[:_ROWS_TO_TIME])
    seconds = fit.predict_by_member(timed).seconds
    metrics = measuring.of_costs("test", "scoring_seconds", seconds, len(timed))
    known, places = taught.random.at(np.flatnonzero(places >= 0)), places[places >= 0]
    for split, is_in in {"out_of_fold": places >= 0, "test": known.splits == "test"}.items():
        if len(rows := np.flatnonzero(is_in)):
            labels = {name: its[places[rows]] for name, its in fit.member_labels_.items()}
            metrics += measuring.of_members(fit.model_.classes, split, known.at(rows), labels)
    return metrics
