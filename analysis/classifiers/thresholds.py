"""Finds the lowest threshold at which a wanted precision is proven.

Trying every threshold at 95% would prove one by luck. So they are tried in an order that is fixed
before a label is looked at, and the first failure ends the search (fixed-sequence testing).
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from analysis.arrays import Floats
from analysis.classifiers.inputs import Flags

CONFIDENCE = 0.95
# Each threshold takes this many times the comments of the one before. Finer steps fail by chance.
_STEP = 1.04
# These multiples of the labels at hand are tried, to estimate how many would prove a threshold.
_GROWTHS = np.geomspace(1.05, 100, 100)


class Threshold(NamedTuple):
    probability: float | None  # This is None if no threshold is proven.
    labels_needed: int | None = None  # This is None if more such labels would prove none either.


def choose_threshold(
    scores: Floats, is_positive: Flags, min_precision: float, weights: Floats | None = None
) -> Threshold:
    """Takes the held-out probabilities of random comments. A score of 0 is never accepted.

    `weights` are one over each comment's chance of having been drawn.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, weights = scores[order], np.ones(len(order)) if weights is None else weights[order]
    ends = np.flatnonzero(ranked > np.append(ranked[1:], 0))  # Equal scores go together.
    if not len(ends):
        return Threshold(None)
    is_wrong, heaviest = ~is_positive[order], np.maximum.accumulate(weights)[ends]
    parts = 1, weights, is_wrong, is_wrong * weights, ranked
    taken, squares, wrong, wrong_squares, promised = (np.cumsum(weights * p)[ends] for p in parts)
    # Uneven weights shrink the effective sample size, above all where mistakes weigh much.
    of_a_mistake = (wrong_squares + heaviest**2) / (wrong + heaviest)
    sizes, precisions = taken / np.maximum(squares / taken, of_a_mistake), 1 - wrong / taken
    # The search starts where the probabilities themselves promise the surest proof.
    promise = np.minimum(promised / taken, 1)
    place = int(np.argmax(_margin(promise, taken**2 / squares, min_precision)))
    proven = None
    while place < len(ends) and _lower_bound(precisions[place], sizes[place]) >= min_precision:
        proven = float(ranked[ends[place]])
        further = min(int(np.searchsorted(ends, _STEP * ends[place])), len(ends) - 1)
        place = max(further, place + 1)
    if proven is None:
        return Threshold(None, _labels_needed(precisions, sizes, min_precision, len(scores)))
    return Threshold(proven)


def _margin(precisions: Floats, sizes: Floats, wanted: float) -> Floats:
    """Says roughly how many standard errors the lower bound should lie above what is wanted."""
    bounds = _lower_bound(precisions, sizes)
    margins: Floats = (bounds - wanted) * np.sqrt(sizes) if bounds.max() > wanted else bounds
    return margins


def _labels_needed(precisions: Floats, sizes: Floats, wanted: float, labels: int) -> int | None:
    precisions, sizes = precisions[precisions > wanted], sizes[precisions > wanted]

    def is_enough(growth: float) -> bool:
        return bool((_lower_bound(precisions, sizes * growth) >= wanted).any())

    enough = _GROWTHS[bisect_left(_GROWTHS, True, key=is_enough) :]
    return int(np.ceil((enough[0] - 1) * labels / 10) * 10) if len(enough) else None


def _lower_bound(precisions: Floats, sizes: Floats) -> Floats:
    """Returns Clopper and Pearson's one-sided bound."""
    right = precisions * sizes
    bounds: Floats = betaincinv(right, np.maximum(sizes - right, 0) + 1, 1 - CONFIDENCE)
    return np.nan_to_num(bounds)
