"""Turns predictions and gold labels into rows of `metrics` and `precision_recall`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.inputs import Flags
from analysis.classifiers.scores import Score, score, score_probabilities
from analysis.classifiers.stack import Predictions
from db.queries.answers import GoldLabels
from flows.classify.batch import Scorer
from flows.classify.model_settings import ModelSettings

Metric = dict[str, Any]

_NEWEST_SHARE, _FEWEST_NEWEST = 0.2, 30
_MOST_CURVES, _CURVE_POINTS = 10, 40
_MEMBER_METRICS = ("accuracy", "balanced_accuracy", "f1_macro")


class Measured(NamedTuple):
    gold: GoldLabels
    predicted: Predictions
    is_accepted: Flags

    def take(self, rows: Integers) -> "Measured":
        return Measured(self.gold.take(rows), self.predicted.take(rows), self.is_accepted[rows])


def as_metrics(split: str, scores: Iterable[Score], member: str | None = None) -> list[Metric]:
    return [{"split": split, "member": member, **each._asdict()} for each in scores]


def of_model(settings: ModelSettings, split: str, measured: Measured) -> list[Metric]:
    """The newest test comments are also scored apart, as they are most like those to come."""
    if not len(seconds := measured.gold.seconds):
        return []
    metrics = as_metrics(split, _scores(settings, measured))
    dated = np.flatnonzero(~np.isnan(seconds))
    if split == "test" and (count := int(len(dated) * _NEWEST_SHARE)) >= _FEWEST_NEWEST:
        newest = dated[np.argsort(seconds[dated], kind="stable")[-count:]]
        metrics += of_model(settings, "test_newest", measured.take(newest))
    return metrics


def of_members(
    classes: list[str], split: str, gold: GoldLabels, by_member: dict[str, Integers]
) -> list[Metric]:
    metrics = []
    for member, labels in by_member.items():
        scores = score(classes, gold.labels, labels, gold.threads, gold.weights)
        metrics += as_metrics(split, (s for s in scores if s.name in _MEMBER_METRICS), member)
    return metrics


def of_costs(split: str, name: str, by_member: dict[str, float], rows: int) -> list[Metric]:
    return [as_metrics(split, [Score(name, by_member[m], rows)], m)[0] for m in by_member]


def trade_offs(
    scorer: Scorer, gold: GoldLabels, predicted: Predictions
) -> Iterator[tuple[Any, ...]]:
    """Yields rows of label, threshold, precision, recall, and whether the classifier chose it."""
    settings, classes = scorer.settings, scorer.settings.classes
    sizes = np.bincount(gold.labels, gold.weights, len(classes))[: len(classes)]
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CURVES].tolist()
    shown = [settings.positive_class] if settings.positive_label else largest
    for label in (label for label in shown if sizes[label]):
        probabilities, is_label = predicted.probabilities[:, label], gold.labels == label
        cuts = np.unique(np.quantile(probabilities[is_label], np.linspace(0, 0.98, _CURVE_POINTS)))
        chosen = scorer.accepted(predicted) & (predicted.labels == label)
        for taken in filter(np.any, [*(probabilities >= cut for cut in cuts), chosen]):
            right, total = gold.weights[taken & is_label].sum(), gold.weights[taken].sum()
            point = probabilities[taken].min(), right / total, right / sizes[label]
            yield classes[label], *map(float, point), taken is chosen


def class_indices(classes: list[str], labels: Iterable[str | None]) -> Integers:
    """A label that is none of the classes gets -1."""
    indices = {label.casefold(): index for index, label in enumerate(classes)}
    return np.array([indices.get((label or "").casefold(), -1) for label in labels], int)


def _scores(settings: ModelSettings, measured: Measured) -> Iterator[Score]:
    gold, predicted, _ = measured
    yield from score(settings.classes, gold.labels, predicted.labels, gold.threads, gold.weights)
    yield from score_probabilities(gold.labels, *predicted, gold.threads, gold.weights)
    for index, label in enumerate(settings.classes):
        share = float(np.average(predicted.labels == index, weights=gold.weights))
        yield Score("predicted_share", share, len(gold.ids), label=label)
    if settings.threshold is not None:
        yield from _of_accepted(settings, measured)


def _of_accepted(settings: ModelSettings, measured: Measured) -> Iterator[Score]:
    (gold, predicted, is_accepted), positive = measured, settings.positive_class
    label, is_positive = settings.classes[positive], gold.labels == positive
    for each in score(["", label], is_positive * 1, is_accepted * 1, gold.threads, gold.weights):
        if each.label == label and each.name in ("precision", "recall"):
            yield each._replace(name=f"accepted_{each.name}", chance=None)
    if is_positive.any():
        is_lost = (predicted.labels == positive) & ~is_accepted
        lost = np.average(is_lost, weights=gold.weights * is_positive)
        yield Score("recall_cost", float(lost), int(is_positive.sum()), label=label)
