"""Simulates tables of counts as they might have come out with another draw of labels."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers

_OF_THREADS, _OF_COUNTS = 400, 1000


def of_threads(threads: Integers, cells: Integers, weights: Floats, cell_count: int) -> Floats:
    """Returns each cell's weight as observed, and then in each resample of whole threads."""
    _, thread_of_row = np.unique(threads, return_inverse=True)
    by_thread = sparse.csr_array(
        (weights.astype(np.float32), (cells, thread_of_row)), (cell_count, thread_of_row.max() + 1)
    )
    tables: Floats = (by_thread @ _draws(by_thread.shape[1])).T.astype(float)
    return tables


def of_counts(cells: Integers, weights: Floats, unseen: Floats, unit: Floats) -> Floats:
    """Draws each cell's weight anew, with `unseen` more rows in it that each weigh `unit`.

    Unlike a resample, a draw can hold what the sample lacks, such as a mistake on a small class.
    """
    sums = np.bincount(cells, weights, len(unseen)) + unseen * unit
    squares = np.bincount(cells, weights**2, len(unseen)) + unseen * unit**2
    tables, filled = np.zeros((_OF_COUNTS, len(sums))), np.flatnonzero(sums)
    scales = squares[filled] / sums[filled]
    rng = np.random.default_rng(0)
    tables[:, filled] = rng.gamma(sums[filled] / scales, scales, (_OF_COUNTS, len(filled)))
    return tables


@lru_cache(1)
def _draws(threads: int) -> Floats:
    rng = np.random.default_rng(0)
    draws = np.ones((threads, 1 + _OF_THREADS), np.float32)
    for column in draws.T[1:]:
        column[:] = np.bincount(rng.integers(threads, size=threads), minlength=threads)
    return draws
