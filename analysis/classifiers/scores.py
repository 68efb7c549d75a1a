"""How good predictions are, beside what guessing would reach and how sure the figure is."""

import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Flags

NOT_LEARNED = "(not learned)"
_RESAMPLES = 400
_RANK_BINS = 2000
_CALIBRATION_BINS = 10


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
    classes: Sequence[str], truth: Integers, predicted: Integers, threads: Integers
) -> list[Score]:
    """A prediction of -1 (no label) counts as wrong, and so does a truth past the last class.

    Comments in one thread are alike, so intervals come from resampling whole threads.
    """
    classes = [*classes, NOT_LEARNED] if truth.max() == len(classes) else classes
    width = len(classes) + 1
    tables = _resampled(threads, truth * width + predicted % width, len(classes) * width)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # 0 / 0 is NaN
        return list(_scores(classes, tables.reshape(-1, len(classes), width)))


def score_probabilities(
    truth: Integers, predicted: Integers, probabilities: Floats, threads: Integers
) -> list[Score]:
    """ROC AUC of each class against the rest, averaged, and the expected calibration error."""
    columns = [1] if probabilities.shape[1] == 2 else range(probabilities.shape[1])
    said = np.flatnonzero(predicted >= 0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        areas = [_areas(truth == k, probabilities[:, k], threads) for k in columns]
        scores = [_measured("roc_auc", np.nanmean(areas, axis=0), 0.5, len(truth))]
    if len(said):
        chances = probabilities[said, predicted[said]]
        bins = np.minimum(chances * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, chances - (truth == predicted)[said])
        # Resampling only adds noise to each gap, so it would give no fair interval.
        scores.append(Score("calibration_error", float(np.abs(gaps).sum() / len(said)), len(said)))
    return scores


def balanced_accuracy(truth: Integers, predicted: Integers) -> float:
    """Rows whose truth is -1 are left out."""
    labels = np.unique(truth[truth >= 0])
    return float(np.mean([np.mean(predicted[truth == label] == label) for label in labels]))


def _resampled(threads: Integers, cells: Integers, cell_count: int) -> Floats:
    """How many rows fall into each cell: really, and then in each resample of the threads."""
    _, thread_of_row = np.unique(threads, return_inverse=True)
    ones = np.ones(len(cells), np.float32)
    by_thread = sparse.csr_array(
        (ones, (cells, thread_of_row)), (cell_count, thread_of_row.max() + 1)
    )
    tables: Floats = (by_thread @ _draws(by_thread.shape[1])).T.astype(float)
    return tables


@lru_cache(1)
def _draws(threads: int) -> Floats:
    rng = np.random.default_rng(0)
    draws = np.ones((threads, 1 + _RESAMPLES * (threads > 1)), np.float32)
    for column in draws.T[1:]:
        column[:] = np.bincount(rng.integers(threads, size=threads), minlength=threads)
    return draws


def _areas(is_positive: Flags, scores: Floats, threads: Integers) -> Floats:
    distinct, ranks = np.unique(scores, return_inverse=True)
    bins = ranks * _RANK_BINS // len(distinct)
    tables = _resampled(threads, is_positive * _RANK_BINS + bins, 2 * _RANK_BINS)
    negatives, positives = tables[:, :_RANK_BINS], tables[:, _RANK_BINS:]
    beaten = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    areas: Floats = beaten / (positives.sum(axis=1) * negatives.sum(axis=1))
    return areas


def _measured(
    name: str, values: Floats, chance: float, n: float, label: str | None = None
) -> Score:
    if np.isnan(values[0]):
        return Score(name, None, int(n), chance=float(chance), label=label)
    value = float(values[0])
    if len(values) == 1:
        return Score(name, value, int(n), chance=float(chance), label=label)
    low, high = np.nanpercentile(values, [2.5, 97.5]).tolist()
    # If a few comments are all right, so is every resample. Wilson's interval knows better.
    pull = 1.96**2 / max(n, 1)
    centre, margin = value + pull / 2, (pull * value * (1 - value) + pull**2 / 4) ** 0.5
    low, high = min(low, (centre - margin) / (1 + pull)), max(high, (centre + margin) / (1 + pull))
    return Score(name, value, int(n), max(low, 0), min(high, 1), float(chance), label)


def _scores(classes: Sequence[str], tables: Floats) -> Iterator[Score]:
    right = np.diagonal(tables, axis1=1, axis2=2)
    actual, guessed = tables.sum(axis=2), tables.sum(axis=1)[:, :-1]
    recall, precision = right / actual, right / guessed
    f1 = 2 * right / (actual + guessed)
    total = int(actual[0].sum())
    shares = actual[0] / total
    one_in_k = 1 / len(classes)
    chance_f1 = 2 * shares * one_in_k / (shares + one_in_k)

    # Always naming the commonest class would get this far.
    yield _measured("accuracy", right.sum(axis=1) / actual.sum(axis=1), shares.max(), total)
    yield _measured("balanced_accuracy", np.nanmean(recall, axis=1), one_in_k, total)
    yield _measured("f1_macro", np.nanmean(f1, axis=1), chance_f1.mean(), total)
    yield Score("chance", one_in_k, total)
    yield Score("coverage", float(guessed[0].sum() / total), total)
    for i, label in enumerate(classes):
        yield _measured("precision", precision[:, i], shares[i], guessed[0, i], label)
        yield _measured("recall", recall[:, i], one_in_k, actual[0, i], label)
        yield _measured("f1", f1[:, i], chance_f1[i], actual[0, i], label)
        for j, other in enumerate(classes):
            count = float(tables[0, i, j])
            yield Score("confusion", count, int(actual[0, i]), label=label, predicted_label=other)
