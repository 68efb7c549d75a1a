"""How good predictions are, beside what guessing would reach and how sure the figure is."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers

_RESAMPLES = 400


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
    """A prediction of -1 (no label) counts as wrong.

    Comments in one thread are alike, so intervals come from resampling whole threads.
    """
    width = len(classes) + 1
    _, thread_of_row = np.unique(threads, return_inverse=True)
    thread_count = thread_of_row.max() + 1
    by_thread = sparse.csr_array(
        (np.ones(len(truth)), (truth * width + predicted % width, thread_of_row)),
        shape=(len(classes) * width, thread_count),
    )
    rng = np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(thread_count, size=thread_count), minlength=thread_count)
        for _ in range(_RESAMPLES)
    )
    # The first table is the real one.
    tables = np.array([by_thread.sum(axis=1), *(by_thread @ draw for draw in draws)])
    tables = tables.reshape(-1, len(classes), width)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # 0 / 0 is NaN
        return list(_scores(classes, tables, has_interval=thread_count > 1))


def _scores(classes: Sequence[str], tables: Floats, has_interval: bool) -> Iterator[Score]:
    right = np.diagonal(tables, axis1=1, axis2=2)
    actual, guessed = tables.sum(axis=2), tables.sum(axis=1)[:, :-1]
    recall, precision = right / actual, right / guessed
    f1 = 2 * right / (actual + guessed)
    total = int(actual[0].sum())
    shares = actual[0] / total
    one_in_k = 1 / len(classes)
    chance_f1 = 2 * shares * one_in_k / (shares + one_in_k)

    def measured(
        name: str, values: Floats, chance: float, n: float, label: str | None = None
    ) -> Score:
        if np.isnan(values[0]):
            return Score(name, None, int(n), chance=float(chance), label=label)
        low, high = np.nanpercentile(values, [2.5, 97.5]).tolist() if has_interval else (None, None)
        return Score(name, float(values[0]), int(n), low, high, float(chance), label)

    # Always naming the commonest class would get this far.
    yield measured("accuracy", right.sum(axis=1) / actual.sum(axis=1), shares.max(), total)
    yield measured("balanced_accuracy", np.nanmean(recall, axis=1), one_in_k, total)
    yield measured("f1_macro", np.nanmean(f1, axis=1), chance_f1.mean(), total)
    yield Score("chance", one_in_k, total)
    yield Score("coverage", float(guessed[0].sum() / total), total)
    for i, label in enumerate(classes):
        yield measured("precision", precision[:, i], shares[i], guessed[0, i], label)
        yield measured("recall", recall[:, i], one_in_k, actual[0, i], label)
        yield measured("f1", f1[:, i], chance_f1[i], actual[0, i], label)
        for j, other in enumerate(classes):
            count = float(tables[0, i, j])
            yield Score("confusion", count, int(actual[0, i]), label=label, predicted_label=other)
