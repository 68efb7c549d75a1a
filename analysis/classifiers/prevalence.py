"""True shares from predicted ones: adjusted classify and count.

A classifier's error rates say which mix of predictions each class gives. Inverting that turns any
group's predicted shares into true ones, as far as the error rates hold in that group.
"""

import numpy as np

from analysis.arrays import Floats, Integers

_FEWEST_OF_A_CLASS = 5
# Below this the classifier hardly tells two classes apart, and the inverse is noise.
_SMALLEST_SINGULAR_VALUE = 0.05


def correction(truth: Integers, predicted: Integers, classes: int) -> tuple[Floats, Floats] | None:
    """What a prediction of j adds to the share of k, and how that varies among comments of class j.

    Both are indexed [k, j]. None where the known answers are too few.
    """
    counts = np.bincount(predicted * classes + truth, minlength=classes**2).reshape(classes, -1)
    sizes = counts.sum(axis=0)
    if sizes.min() < _FEWEST_OF_A_CLASS:
        return None
    rates = counts / sizes
    if np.linalg.svd(rates, compute_uv=False).min() < _SMALLEST_SINGULAR_VALUE:
        return None
    weights = np.linalg.inv(rates)
    # An error that has not been seen yet is still possible.
    wary = (counts + 2 / classes) / (sizes + 2)
    return weights, np.maximum(weights**2 @ wary - (weights @ wary) ** 2, 0)
