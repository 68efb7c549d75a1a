"""Chooses a fitted classifier's threshold, and measures it on labels that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import Floats
from analysis.classifiers.inputs import Flags
from analysis.classifiers.sampling import assign_folds
from analysis.classifiers.scores import Score
from analysis.classifiers.stack import Predictions
from analysis.classifiers.stacking import StackClassifier
from analysis.classifiers.thresholds import Threshold, choose_threshold
from db.queries.answers import GoldLabels
from flows.classify import measuring
from flows.classify.batch import Scorer
from flows.classify.examples import ExampleLoader, Examples, TrainingData
from flows.classify.measuring import Measured, Metric
from flows.classify.model_settings import ModelSettings

_THRESHOLD_FOLDS = 10
_ROWS_TO_TIME = 1000


class Evaluation(NamedTuple):
    settings: ModelSettings  # These include the threshold.
    headline_split: str
    metrics: list[Metric]
    trade_offs: list[tuple[Any, ...]]
    measured: dict[str, Measured]
    held_out: dict[str, Examples]  # This is empty where the model has learned from every label.
    published: Predictions  # These are for `TrainingData.random`.


def evaluate(
    loader: ExampleLoader, data: TrainingData, estimator: StackClassifier, settings: ModelSettings
) -> Evaluation:
    out_of_fold, published = _predict_random_labels(loader, data, estimator)
    threshold, is_accepted = _threshold(settings, data.random, [out_of_fold, published])
    settings = replace(settings, threshold=threshold[0], labels_needed=threshold.labels_needed)
    scorer = Scorer(estimator.model_, settings)
    cross_validated = Measured(data.random, out_of_fold, is_accepted)
    metrics = _of_threshold(settings) + _of_out_of_fold(settings, cross_validated, published)
    seconds, rows_trained = estimator.member_seconds_, len(data.examples.rows)
    metrics += measuring.of_costs("train", "fitting_seconds", seconds, rows_trained)

    measured, held_out = {"out_of_fold": cross_validated}, {}
    for split in ("validation", "test"):
        if data.holds_none_out:
            measured[split] = cross_validated.take(np.flatnonzero(data.random.splits == split))
        elif not len((unseen := loader.held_out(split)).rows):
            continue
        else:
            predicted, of_members = _predict_held_out(estimator, split, unseen)
            measured[split] = Measured(unseen.gold, predicted, scorer.accepted(predicted))
            held_out[split] = unseen
            metrics += of_members
        metrics += measuring.of_model(settings, split, measured[split])
    if data.holds_none_out:
        metrics += _of_members_out_of_fold(estimator, data)

    settings = replace(settings, measured_on={s: len(m.gold.ids) for s, m in measured.items()})
    gold, predicted, _ = measured["test" if "test" in held_out else "out_of_fold"]
    trade_offs = list(measuring.trade_offs(scorer, gold, predicted))
    headline = "out_of_fold" if data.holds_none_out else "test"
    return Evaluation(settings, headline, metrics, trade_offs, measured, held_out, published)


def proven_threshold(
    gold: GoldLabels, both: Sequence[Predictions], positive: int, precision: float
) -> Threshold:
    """It has to hold in unseen threads, and also for the predictions as they are published."""
    thresholds = (
        choose_threshold(_scores(each, positive), gold.labels == positive, precision, gold.weights)
        for each in both
    )
    return max(thresholds, key=lambda t: (t.probability or np.inf, t.labels_needed or np.inf))


def _predict_random_labels(
    loader: ExampleLoader, data: TrainingData, estimator: StackClassifier
) -> tuple[Predictions, Predictions]:
    """Predicts out of fold and as published. The whole model scores a text that it did not see."""
    out_of_fold, published = estimator.out_of_fold_, estimator.published_
    both = out_of_fold.take(data.random_rows), published.take(data.random_rows)
    if len(ids := data.random.ids[is_unseen := data.random_rows < 0]):
        predicted = estimator.model_.predict(loader.comments(ids))
        for each in both:
            each.labels[is_unseen], each.probabilities[is_unseen] = predicted
    return both


def _scores(predicted: Predictions, positive: int) -> Floats:
    return np.where(predicted.labels == positive, predicted.probabilities[:, positive], 0)


def _threshold(
    settings: ModelSettings, gold: GoldLabels, both: list[Predictions]
) -> tuple[Threshold, Flags]:
    """Also says whether each row is accepted by a threshold chosen on other threads' labels."""
    is_accepted, positive = np.zeros(len(gold.ids), bool), settings.positive_class
    if (precision := settings.min_precision) is None:
        return Threshold(None), is_accepted
    threshold = proven_threshold(gold, both, positive, precision)
    if threshold.probability is not None:
        folds = assign_folds((gold.labels == positive) * 1, gold.threads, _THRESHOLD_FOLDS)
        for is_in_fold in (folds == fold for fold in np.unique(folds)):
            rest = np.flatnonzero(~is_in_fold)
            of_rest = [each.take(rest) for each in both]
            cut = proven_threshold(gold.take(rest), of_rest, positive, precision).probability
            is_accepted[is_in_fold] = _scores(both[0], positive)[is_in_fold] >= (cut or np.inf)
    return threshold, is_accepted


def _of_threshold(settings: ModelSettings) -> list[Metric]:
    values = {"threshold": settings.threshold, "labels_needed": settings.labels_needed}
    label = settings.positive_label
    scores = (Score(name, v, 0, label=label) for name, v in values.items() if v is not None)
    return [metric | {"n": None} for metric in measuring.as_metrics("out_of_fold", scores)]


def _of_out_of_fold(
    settings: ModelSettings, measured: Measured, published: Predictions
) -> list[Metric]:
    """Each interval is widened to hold that of the published predictions too."""
    metrics = measuring.of_model(settings, "out_of_fold", measured)
    if (published.probabilities != measured.predicted.probabilities).any():
        others = measuring.of_model(settings, "out_of_fold", measured._replace(predicted=published))
        for one, other in zip(metrics, others, strict=True):
            if None not in (one["low"], other["low"]):
                one.update(low=min(one["low"], other["low"]), high=max(one["high"], other["high"]))
    return metrics


def _predict_held_out(
    estimator: StackClassifier, split: str, held_out: Examples
) -> tuple[Predictions, list[Metric]]:
    """On the test split, each member is also measured alone."""
    stack, (gold, comments, rows, _) = estimator.model_, held_out
    if split != "test":
        return stack.predict(comments).take(rows), []
    predicted, by_member, seconds = estimator.predict_by_member(comments)
    labels = {name: all_labels[rows] for name, all_labels in by_member.items()}
    unknown = Score("unknown_word_share", stack.unknown_share(comments.texts), len(rows))
    return predicted.take(rows), [
        *measuring.of_members(stack.classes, split, gold, labels),
        *measuring.as_metrics(split, [unknown]),
        *measuring.of_costs(split, "scoring_seconds", seconds, len(comments)),
    ]


def _of_members_out_of_fold(estimator: StackClassifier, data: TrainingData) -> list[Metric]:
    sample_rows, classes = estimator.blend_sample_.rows, estimator.model_.classes
    timed = data.training.comments.take(sample_rows[:_ROWS_TO_TIME])
    seconds = estimator.predict_by_member(timed).seconds
    metrics = measuring.of_costs("test", "scoring_seconds", seconds, len(timed))
    place_in_sample = np.full(len(data.training.labels) + 1, -1)
    place_in_sample[sample_rows] = np.arange(len(sample_rows))
    places = place_in_sample[data.random_rows]
    for split, is_in_split in {"out_of_fold": True, "test": data.random.splits == "test"}.items():
        if len(rows := np.flatnonzero((places >= 0) & is_in_split)):
            labels = {name: each[places[rows]] for name, each in estimator.member_labels_.items()}
            metrics += measuring.of_members(classes, split, data.random.take(rows), labels)
    return metrics
