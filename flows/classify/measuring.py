"""A model's rows for `metrics`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.inputs import Flags
from analysis.classifiers.scores import Score, score, score_probabilities
from analysis.classifiers.stack import Predictions
from db.queries.answers import Answers
from flows.classify.batch import Scorer

Metric = dict[str, Any]

_NEWEST_SHARE, _FEWEST_NEWEST = 0.2, 30
_MOST_CURVES, _CURVE_POINTS = 10, 40
_OF_MEMBERS = ("accuracy", "balanced_accuracy", "f1_macro")


def at(said: Predictions, rows: Any) -> Predictions:
    return Predictions(said.labels[rows], said.probabilities[rows])


def as_metrics(split: str, scores: Iterable[Score], member: str | None = None) -> list[Metric]:
    return [{"split": split, "member": member, **each._asdict()} for each in scores]


def of_model(
    scorer: Scorer, split: str, known: Answers, said: Predictions, is_accepted: Flags
) -> list[Metric]:
    """The newest test comments are also scored apart, as they are most like those to come."""
    if not len(known.ids):
        return []
    metrics = as_metrics(split, _scores(scorer, known, said, is_accepted))
    dated = np.flatnonzero(~np.isnan(known.seconds))
    if split == "test" and (count := int(len(dated) * _NEWEST_SHARE)) >= _FEWEST_NEWEST:
        newest = dated[np.argsort(known.seconds[dated], kind="stable")[-count:]]
        part = known.at(newest), at(said, newest), is_accepted[newest]
        metrics += of_model(scorer, "test_newest", *part)
    return metrics


def spanning(metrics: list[Metric], others: list[Metric]) -> list[Metric]:
    """Widens each interval to hold the other one's too."""
    return [
        one | {"low": min(one["low"], other["low"]), "high": max(one["high"], other["high"])}
        if None not in (one["low"], other["low"])
        else one
        for one, other in zip(metrics, others, strict=True)
    ]


def of_members(
    classes: list[str], split: str, known: Answers, labels: dict[str, Integers]
) -> list[Metric]:
    return [
        metric
        for member, its_labels in labels.items()
        for metric in as_metrics(
            split, score(classes, known.labels, its_labels, known.threads, known.weights), member
        )
        if metric["name"] in _OF_MEMBERS
    ]


def of_costs(split: str, name: str, seconds: dict[str, float], rows: int) -> list[Metric]:
    return [
        metric
        for member, its in seconds.items()
        for metric in as_metrics(split, [Score(name, its, rows)], member)
    ]


def trade_offs(scorer: Scorer, known: Answers, said: Predictions) -> Iterator[tuple[Any, ...]]:
    """Rows of label, threshold, precision, recall, and whether the classifier chose it."""
    classes, positive = scorer.stack.classes, scorer.settings["positive_label"]
    sizes = np.bincount(known.labels, known.weights, len(classes))[: len(classes)]
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CURVES].tolist()
    for place in filter(sizes.__getitem__, [classes.index(positive)] if positive else largest):
        chances, is_label = said.probabilities[:, place], known.labels == place
        cuts = np.unique(np.quantile(chances[is_label], np.linspace(0, 0.98, _CURVE_POINTS)))
        takes = [chances >= cut for cut in cuts] + [scorer.accepted(said) & (said.labels == place)]
        for taken in filter(np.any, takes):
            right, all_taken = (known.weights[its].sum() for its in (taken & is_label, taken))
            point = chances[taken].min(), right / all_taken, right / sizes[place]
            yield classes[place], *map(float, point), taken is takes[-1]


def places(classes: list[str], labels: Iterable[str | None]) -> Integers:
    """-1 for what is none of the classes."""
    numbers = {label.casefold(): place for place, label in enumerate(classes)}
    return np.array([numbers.get((label or "").casefold(), -1) for label in labels], int)


def _scores(
    scorer: Scorer, known: Answers, said: Predictions, is_accepted: Flags
) -> Iterator[Score]:
    classes = scorer.stack.classes
    yield from score(classes, known.labels, said.labels, known.threads, known.weights)
    yield from score_probabilities(known.labels, *said, known.threads, known.weights)
    for place, label in enumerate(classes):
        share = float(np.average(said.labels == place, weights=known.weights))
        yield Score("predicted_share", share, len(known.ids), label=label)
    if scorer.settings["threshold"] is not None:
        yield from _of_accepted(scorer, known, said, is_accepted)


def _of_accepted(
    scorer: Scorer, known: Answers, said: Predictions, is_accepted: Flags
) -> Iterator[Score]:
    label = scorer.settings["positive_label"]
    positive = scorer.stack.classes.index(label)
    is_positive = known.labels == positive
    for each in score(["", label], is_positive * 1, is_accepted * 1, known.threads, known.weights):
        if each.label == label and each.name in ("precision", "recall"):
            yield each._replace(name=f"accepted_{each.name}", chance=None)
    if is_positive.any():
        is_lost = (said.labels == positive) & ~is_accepted
        lost = np.average(is_lost, weights=known.weights * is_positive)
        yield Score("recall_cost", float(lost), int(is_positive.sum()), label=label)
