"""Vectors as points on a plane."""

from collections.abc import Sequence

import numpy as np

from analysis.arrays import Floats


def on_a_plane(vectors: Floats, groups: Sequence[str] | None = None) -> Floats:
    """Projects on the directions in which the groups differ most, or else all vectors do."""
    centred = vectors - vectors.mean(axis=0)
    spread = centred.T @ centred / len(centred)
    if groups is not None:
        means = np.array([centred[np.array(groups) == name].mean(axis=0) for name in set(groups)])
        spread = means.T @ means + 1e-3 * spread
    points: Floats = centred @ np.linalg.eigh(spread).eigenvectors[:, :-3:-1]
    return points
