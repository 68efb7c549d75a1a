"""Which training rows a capped fit takes, and which fold each row is in."""

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.inputs import Flags

_NEARLY_ALL = 0.9


def fair_order(labels: Integers, seed: int = 0) -> Integers:
    """A shuffle in which classes take turns, so that a cap spares the rare ones."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        is_label = labels[shuffled] == label
        turns[is_label] = np.arange(is_label.sum())
    return shuffled[np.argsort(turns, kind="stable")]


def fold_count(labelled_rows: int) -> int:
    """Few labels can spare few rows, and many labels make each fold costly."""
    return 10 if labelled_rows <= 10_000 else 5 if labelled_rows <= 50_000 else 3


def assign_folds(labels: Integers, groups: Integers, count: int) -> Integers:
    """Groups stay whole, as threads do in the split, and each fold gets its share of each class.

    Only the groups of `is_in_dominant_group` are dealt row by row.
    """
    _, groups = np.unique(groups, return_inverse=True)
    groups = np.where(is_in_dominant_group(labels, groups), ~np.arange(len(groups)), groups)
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    class_sizes = np.bincount(labels[labels >= 0])
    ranks = np.append(np.argsort(np.argsort(class_sizes, kind="stable")), len(class_sizes))
    rarest = np.full(len(sizes), len(class_sizes))
    np.minimum.at(rarest, group_of_row, ranks[labels])
    folds: Integers = (np.argsort(np.lexsort((-sizes, rarest))) % count)[group_of_row]
    return folds


def is_in_dominant_group(labels: Integers, groups: Integers) -> Flags:
    """Whether a row's group holds nearly all of a class. No fit without it could learn that."""
    dominant = []
    for label in np.unique(labels[labels >= 0]):
        its_groups, sizes = np.unique(groups[labels == label], return_counts=True)
        if sizes.max() > _NEARLY_ALL * sizes.sum() and sizes.sum() > 1:
            dominant.append(its_groups[sizes.argmax()])
    return np.isin(groups, dominant)


def labelled_first(labels: Integers) -> Integers:
    """The labelled rows in `fair_order`, then the others."""
    labelled = np.flatnonzero(labels >= 0)
    return np.append(labelled[fair_order(labels[labelled])], np.flatnonzero(labels < 0))
