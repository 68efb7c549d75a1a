"""Finds the parts of a corpus within which every comment had the same chance of being labelled.

People draw as many labels from a small outlet as from a large one, top up a month, or label the
start of a file. A label's chance is then the share of its stratum that is labelled.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from analysis.arrays import Floats, Integers

# An outlet that has, or should have, fewer labels shares its stratum with the other small ones.
_FEWEST_LABELS = 10
# A split needs a likelihood ratio of this times the number of labels, which chance rarely gives.
_ODDS_A_LABEL = 100
# Among very many labels, a smaller difference is certain and yet changes nothing.
_SMALLEST_RATIO = 1.2


class CellCounts(NamedTuple):
    """Counts the comments and labels that share an outlet, a month and a block of ids."""

    outlets: Integers
    months: Integers
    blocks: Integers
    comments: Integers
    labelled: Integers


def find_strata(cells: CellCounts) -> Integers:
    """Numbers each cell's stratum. An outlet is split only where labels lie plainly unevenly."""
    comments, labelled = (np.bincount(cells.outlets, n) for n in (cells.comments, cells.labelled))
    usual = comments * labelled.sum() / comments.sum()
    is_large = np.maximum(labelled, usual) >= _FEWEST_LABELS
    outlets = np.where(is_large[cells.outlets], cells.outlets, -1)
    waiting = [np.flatnonzero(outlets == outlet) for outlet in np.unique(outlets)]
    strata, count = np.empty(len(outlets), int), 0
    while waiting:
        rows = waiting.pop()
        if (is_inside := _best_split(CellCounts._make(column[rows] for column in cells))) is None:
            strata[rows], count = count, count + 1
        else:
            waiting += [rows[is_inside], rows[~is_inside]]
    return strata


def _best_split(cells: CellCounts) -> np.ndarray | None:
    """Finds the run of months or blocks whose share of labels differs most surely from the rest."""
    all_comments, all_labelled = cells.comments.sum(), cells.labelled.sum()
    if all_labelled in (0, all_comments):
        return None
    best, needed = None, np.log(_ODDS_A_LABEL * all_labelled)
    for axis in (cells.months, cells.blocks):
        steps, places = np.unique(axis, return_inverse=True)
        starts, ends = np.triu_indices(len(steps), 1)  # A run to the end is the rest of another.
        sums = (np.append(0, np.bincount(places, n).cumsum()) for n in cells[-2:])
        comments, labelled = (so_far[ends] - so_far[starts] for so_far in sums)
        others = all_comments - comments, all_labelled - labelled
        gains = _log_likelihood(comments, labelled) + _log_likelihood(*others)
        gains -= _log_likelihood(all_comments, all_labelled)
        lower, higher = np.sort([labelled / comments, others[1] / others[0]], axis=0)
        gains[higher < _SMALLEST_RATIO * lower] = 0
        if gains.max(initial=0) > needed:
            run = gains.argmax()
            best, needed = (starts[run] <= places) & (places < ends[run]), gains[run]
    return best


def _log_likelihood(comments: Floats, labelled: Floats) -> Floats:
    share = labelled / comments
    likelihood: Floats = xlogy(labelled, share) + xlogy(comments - labelled, 1 - share)
    return likelihood
