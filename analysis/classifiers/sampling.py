"""Which training rows a capped fit takes, and which fold each row is in."""

import numpy as np

from analysis.arrays import Integers

FOLDS = 4


def fair_order(labels: Integers, seed: int = 0) -> Integers:
    """A shuffle in which classes take turns, so that a cap spares the rare ones."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        is_label = labels[shuffled] == label
        turns[is_label] = np.arange(is_label.sum())
    return shuffled[np.argsort(turns, kind="stable")]


def assign_folds(labels: Integers, threads: Integers) -> Integers:
    """Threads stay whole, as they do in the split, and each fold gets its share of each class.

    A class that has too few threads for that, or nearly all its rows in one, is dealt row by row.
    """
    _, first_rows, thread_of_row, sizes = np.unique(
        threads, return_index=True, return_inverse=True, return_counts=True
    )
    dealing_order = np.lexsort((-sizes, labels[first_rows]))
    folds: Integers = (np.argsort(dealing_order) % FOLDS)[thread_of_row]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        its_sizes = np.bincount(folds[rows], minlength=FOLDS)
        if its_sizes.min() == 0 or its_sizes.max() > 0.9 * len(rows):
            folds[rows] = np.arange(len(rows)) % FOLDS
    return folds
