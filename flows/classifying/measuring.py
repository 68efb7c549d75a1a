"""A model's rows for `metrics`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.scores import Score, score, score_probabilities
from analysis.classifiers.stack import Predictions
from db.queries.answers import Answers
from flows.batches.scoring import Scorer

Metric = dict[str, Any]

_NEWEST_SHARE, _FEWEST_NEWEST = 0.2, 30
_MOST_CURVES, _CURVE_POINTS = 10, 40
_OF_MEMBERS = ("accuracy", "balanced_accuracy", "f1_macro")


def at(said: Predictions, rows: Any) -> Predictions:
    return Predictions(said.labels[rows], said.probabilities[rows])


def as_metrics(split: str, scores: Iterable[Score], member: str | None = None) -> list[Metric]:
    return [{"split": split, "member": member, **each._asdict()} for each in scores]


def of_model(scorer: Scorer, split: str, known: Answers, said: Predictions) -> list[Metric]:
    """The newest test comments are also scored apart, as they are most like those to come."""
    if not len(known.ids):
        return []
    metrics = as_metrics(split, _scores(scorer, known, said))
    dated = np.flatnonzero(~np.isnan(known.seconds))
    if split == "test" and (count := int(len(dated) * _NEWEST_SHARE)) >= _FEWEST_NEWEST:
        newest = dated[np.argsort(known.seconds[dated], kind="stable")[-count:]]
        metrics += of_model(scorer, "test_newest", known.at(newest), at(said, newest))
    return metrics


def of_members(
    classes: list[str], split: str, known: Answers, labels: dict[str, Integers]
) -> list[Metric]:
    return [
        metric
        for member, its_labels in labels.items()
        for metric in as_metrics(
            split, score(classes, known.labels, its_labels, known.threads), member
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
    sizes = np.bincount(known.labels, minlength=len(classes))[: len(classes)]
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CURVES].tolist()
    for place in filter(sizes.__getitem__, [classes.index(positive)] if positive else largest):
        chances, is_label = said.probabilities[:, place], known.labels == place
        cuts = np.unique(np.quantile(chances[is_label], np.linspace(0, 0.98, _CURVE_POINTS)))
        takes = [chances >= cut for cut in cuts] + [scorer.accepted(said) & (said.labels == place)]
        for taken in filter(np.any, takes):
            right = np.sum(taken & is_label)
            point = chances[taken].min(), right / taken.sum(), right / sizes[place]
            yield classes[place], *map(float, point), taken is takes[-1]


def places(classes: list[str], labels: Iterable[str | None]) -> Integers:
    """-1 for what is none of the classes."""
    numbers = {label.casefold(): place for place, label in enumerate(classes)}
    return np.array([numbers.get((label or "").casefold(), -1) for label in labels], int)


def _scores(scorer: Scorer, known: Answers, said: Predictions) -> Iterator[Score]:
    classes = scorer.stack.classes
    yield from score(classes, known.labels, said.labels, known.threads)
    yield from score_probabilities(known.labels, *said, known.threads)
    for place, label in enumerate(classes):
        share = float(np.mean(said.labels == place))
        yield Score("predicted_share", share, len(known.ids), label=label)
    if scorer.settings["threshold"] is not None:
        yield from _of_accepted(scorer, known, said)


def _of_accepted(scorer: Scorer, known: Answers, said: Predictions) -> Iterator[Score]:
    label = scorer.settings["positive_label"]
    positive = scorer.stack.classes.index(label)
    is_positive, is_accepted = known.labels == positive, scorer.accepted(said)
    for each in score(["", label], is_positive * 1, is_accepted * 1, known.threads):
        if each.label == label and each.name in ("precision", "recall"):
            yield each._replace(name=f"accepted_{each.name}", chance=None)
    if is_positive.any():
        lost = np.mean(((said.labels == positive) & ~is_accepted)[is_positive])
        yield Score("recall_cost", float(lost), int(is_positive.sum()), label=label)
