"""Chooses the rows that a capped fit takes, and the fold that each row is in."""

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.inputs import Flags

_NEARLY_ALL = 0.9


def class_interleaved_order(labels: Integers) -> Integers:
    """Shuffles rows so that classes take turns, and a cap spares the rare ones."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        is_label = labels[shuffled] == label
        turns[is_label] = np.arange(is_label.sum())
    return shuffled[np.argsort(turns, kind="stable")]


def fold_count(labelled_rows: int) -> int:
    """Few labels can spare few rows, and many labels make each fold costly."""
    return 10 if labelled_rows <= 10_000 else 5 if labelled_rows <= 50_000 else 3


def assign_folds(labels: Integers, groups: Integers, count: int) -> Integers:
    """Keeps groups whole, and gives each fold its share of each class.

    Only the groups of `is_in_dominant_group` are dealt row by row. This is a thousand times as fast
    as `StratifiedGroupKFold` in `benchmarks.learners`.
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
    """Marks the groups that hold nearly all of a class, which no fit could learn without them."""
    dominant = []
    for label in np.unique(labels[labels >= 0]):
        distinct, sizes = np.unique(groups[labels == label], return_counts=True)
        if sizes.max() > _NEARLY_ALL * sizes.sum() and sizes.sum() > 1:
            dominant.append(distinct[sizes.argmax()])
    return np.isin(groups, dominant)


def labelled_first(labels: Integers) -> Integers:
    """Returns the labelled rows with their classes interleaved, and then the others."""
    labelled = np.flatnonzero(labels >= 0)
    interleaved = labelled[class_interleaved_order(labels[labelled])]
    return np.append(interleaved, np.flatnonzero(labels < 0))
