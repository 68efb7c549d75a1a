"""Scores predictions, each figure with its chance level and its 95% interval.

The figures equal those of `sklearn.metrics`, but are computed for all resamples at once. In
`benchmarks.learners`, that is over 100 times as fast as calling it for each.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from analysis.arrays import Floats, Integers
from analysis.classifiers import resampling
from analysis.classifiers.inputs import Flags

NOT_LEARNED = "(not learned)"
_RANK_BINS = 2000
_CALIBRATION_BINS = 10
# An interval's lower end allows for this many more mistakes in each class than were seen, and its
# upper end for as many more hits.
_UNSEEN_ROWS = 0.5
_LEAST_LOSS = 0.005
_FEWEST_THREADS_TO_COMPARE, _SIGN_FLIPS = 10, 1000


class Score(NamedTuple):
    name: str
    value: float | None
    n: int
    low: float | None = None
    high: float | None = None
    chance: float | None = None
    label: str | None = None
    predicted_label: str | None = None


def score(
    classes: Sequence[str],
    truth: Integers,
    predicted: Integers,
    threads: Integers,
    weights: Floats | None = None,
) -> list[Score]:
    """A prediction of -1 (no label) counts as wrong, and so does a truth past the last class.

    `weights` are one over each row's chance of being drawn. An interval spans two: one from
    resampling threads, whose comments are alike, and one that holds where a class has few rows.
    """
    classes = [*classes, NOT_LEARNED] if truth.max() == len(classes) else classes
    weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
    shape = len(classes), len(classes) + 1
    cells = truth * shape[1] + predicted % shape[1]
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    sizes = counts.sum(axis=1)
    units = np.repeat(np.bincount(truth, weights, shape[0]) / np.maximum(sizes, 1), shape[1])
    hits = np.eye(*shape) * _UNSEEN_ROWS * (sizes > 0)[:, None]
    misses = np.roll(np.eye(shape[0]), 1, axis=1) @ np.eye(*shape) * hits.sum(axis=1)[:, None]
    tables = [
        resampling.of_threads(threads, cells, weights, counts.size),
        *(resampling.of_counts(cells, weights, more.ravel(), units) for more in (misses, hits)),
    ]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # 0 / 0 is NaN
        return list(_scores(classes, counts, [each.reshape(-1, *shape) for each in tables]))


def score_probabilities(
    truth: Integers,
    predicted: Integers,
    probabilities: Floats,
    threads: Integers,
    weights: Floats | None = None,
) -> list[Score]:
    """Returns the mean ROC AUC of each class against the rest, and the calibration error."""
    weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
    columns = [1] if probabilities.shape[1] == 2 else range(probabilities.shape[1])
    labelled = np.flatnonzero(predicted >= 0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        areas = [_areas(truth == k, probabilities[:, k], threads, weights) for k in columns]
        sizes = [_size_for_area(truth == k, weights) for k in columns]
        scores = [_area_score(np.nanmean(areas, axis=0), np.array(sizes), len(truth))]
    if len(labelled):
        confidence = probabilities[labelled, predicted[labelled]]
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, weights[labelled] * (confidence - (truth == predicted)[labelled]))
        # Resampling only adds noise to each gap, so its interval would be biased.
        error = float(np.abs(gaps).sum() / weights[labelled].sum())
        scores.append(Score("calibration_error", error, len(labelled)))
    return scores


def is_surely_worse(truth: Integers, ours: Integers, theirs: Integers, threads: Integers) -> bool:
    """Says whether our balanced accuracy on the same rows is the lower one, with 95% confidence.

    Plain accuracy has to be lower too. Otherwise the two may differ only in their thresholds. A
    loss too small to matter does not count, however sure it is.
    """
    wins = (ours == truth) * 1 - (theirs == truth)
    gains = wins / np.bincount(truth)[truth]
    if gains.sum() > -_LEAST_LOSS * len(np.unique(truth)):
        return False
    distinct, thread_of_row = np.unique(threads, return_inverse=True)
    if len(distinct) >= _FEWEST_THREADS_TO_COMPARE:
        gains = np.bincount(thread_of_row, gains)
    # Were the two equally good, each gain might as well have had the other sign.
    gains, rng = gains[gains != 0], np.random.default_rng(0)
    by_chance = (2 * rng.integers(2, size=(_SIGN_FLIPS, len(gains)), dtype=np.int8) - 1) @ gains
    return bool(wins.sum() < 0 and np.mean(by_chance <= gains.sum() + 1e-12) <= 0.05)


def _areas(is_positive: Flags, scores: Floats, threads: Integers, weights: Floats) -> Floats:
    distinct, ranks = np.unique(scores, return_inverse=True)
    cells = is_positive * _RANK_BINS + ranks * _RANK_BINS // len(distinct)
    tables = resampling.of_threads(threads, cells, weights, 2 * _RANK_BINS)
    negatives, positives = tables[:, :_RANK_BINS], tables[:, _RANK_BINS:]
    beaten = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    areas: Floats = beaten / (positives.sum(axis=1) * negatives.sum(axis=1))
    return areas


def _size_for_area(is_positive: Flags, weights: Floats) -> float:
    """An area is about as uncertain as a share of this many rows. The smaller side decides."""
    sides = weights[is_positive], weights[~is_positive]
    return float(2 / sum(side @ side / side.sum() ** 2 for side in sides))


def _area_score(areas: Floats, sizes: Floats, rows: int) -> Score:
    if np.isnan(value := float(areas[0])):
        return Score("roc_auc", None, rows, chance=0.5)
    # If a few comments are all ranked right, so is every resample. Wilson's interval is wider.
    shrinkage = 1.96**2 * float(np.nanmean(1 / sizes)) / np.count_nonzero(sizes > 0) ** 0.5
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    margin = (shrinkage * value * (1 - value) + shrinkage**2 / 4) ** 0.5 / (1 + shrinkage)
    low, high = np.nanpercentile(areas, [2.5, 97.5]).tolist()
    low, high = min(low, centre - margin), max(high, centre + margin)
    return Score("roc_auc", value, rows, max(low, 0), min(high, 1), 0.5)


def _metrics(tables: Floats) -> dict[str, Floats]:
    """Computes each metric for each table, and precision, recall and F1 for each class too."""
    right = np.diagonal(tables, axis1=1, axis2=2)
    actual, predicted = tables.sum(axis=2), tables.sum(axis=1)[:, :-1]
    f1 = 2 * right / (actual + predicted)
    return {
        "accuracy": right.sum(axis=1) / actual.sum(axis=1),
        "balanced_accuracy": np.nanmean(right / actual, axis=1),
        "f1_macro": np.nanmean(f1, axis=1),
        "precision": right / predicted,
        "recall": right / actual,
        "f1": f1,
    }


def _scores(classes: Sequence[str], counts: Integers, tables: list[Floats]) -> Iterator[Score]:
    resampled, worse, better = map(_metrics, tables)

    def measured(name: str, chance: float, n: int, place: int | None = None) -> Score:
        label, column = (None, ...) if place is None else (classes[place], place)
        values, lower, higher = (each[name][:, column] for each in (resampled, worse, better))
        if np.isnan(values[0]):
            return Score(name, None, int(n), chance=float(chance), label=label)
        low = min(values[0], *(np.nanpercentile(each, 2.5) for each in (values, lower)))
        high = max(values[0], *(np.nanpercentile(each, 97.5) for each in (values, higher)))
        return Score(name, float(values[0]), int(n), float(low), float(high), float(chance), label)

    actual, predicted, total = counts.sum(axis=1), counts.sum(axis=0), int(counts.sum())
    weighted = tables[0][0] / tables[0][0].sum()
    shares, one_in_k = weighted.sum(axis=1), 1 / len(classes)
    chance_f1 = 2 * shares * one_in_k / (shares + one_in_k)

    # Always naming the commonest class would get this far.
    yield measured("accuracy", shares.max(), total)
    yield measured("balanced_accuracy", one_in_k, total)
    yield measured("f1_macro", chance_f1.mean(), total)
    yield Score("chance", one_in_k, total)
    yield Score("coverage", float(1 - weighted[:, -1].sum()), total)
    for i, label in enumerate(classes):
        yield measured("precision", shares[i], predicted[i], i)
        yield measured("recall", one_in_k, actual[i], i)
        yield measured("f1", chance_f1[i], actual[i], i)
        for j, other in enumerate(classes):
            count = float(counts[i, j])
            yield Score("confusion", count, int(actual[i]), label=label, predicted_label=other)
