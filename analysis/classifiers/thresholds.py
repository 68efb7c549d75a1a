"""The lowest threshold at which a wanted precision is proven."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Flags

CONFIDENCE = 0.95
# Multiples of the labels at hand, for the estimate of how many would do.
_GROWTHS = np.geomspace(1.05, 100, 100)


class Threshold(NamedTuple):
    probability: float | None  # None if no threshold is proven.
    labels_needed: int | None = None  # None if more labels like these would not prove one either.


def choose_threshold(scores: Floats, is_positive: Flags, min_precision: float) -> Threshold:
    """From held-out scores of fairly drawn comments. A score of 0 is never accepted."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    ends = np.flatnonzero(ranked > np.append(ranked[1:], 0))  # Equal scores go together.
    accepted, right = ends + 1, np.cumsum(is_positive[order], dtype=int)[ends]
    is_proven = _lower_bound(right, accepted) >= min_precision
    if is_proven.any():
        return Threshold(float(ranked[ends[is_proven][-1]]))
    hopeful = right > min_precision * accepted
    right, accepted = right[hopeful], accepted[hopeful]
    for growth in _GROWTHS:
        if (_lower_bound(right * growth, accepted * growth) >= min_precision).any():
            return Threshold(None, int(np.ceil((growth - 1) * len(scores) / 10) * 10))
    return Threshold(None)


def _lower_bound(right: Floats | Integers, accepted: Floats | Integers) -> Floats:
    """Clopper and Pearson's, one-sided."""
    bounds: Floats = betaincinv(right, accepted - right + 1, 1 - CONFIDENCE)
    return np.nan_to_num(bounds)
