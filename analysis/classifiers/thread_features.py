"""Where a comment stands in its thread, and what the comments around it read like."""

import numpy as np

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Flags, Shape

_MAX_DEPTH = 30


def describe(shape: Shape, lengths: Floats, text_scores: Floats) -> Floats:
    """Features by rows, NaN where there is no such relative. `text_scores` has a row a comment."""
    family = _Family(shape)
    columns = [
        *family.standing(),
        *family.timing(shape.seconds),
        *family.nearest(np.log1p(lengths)),
    ]
    for scores in text_scores.T:
        columns += [*family.nearest(scores), *family.wider(scores)]
    return np.array(columns, np.float32)


class _Family:
    """Each relative is an array of rows, with -1 for none."""

    def __init__(self, shape: Shape) -> None:
        self.rows = rows = np.arange(len(shape.threads))
        is_first = np.append(True, np.diff(shape.threads) != 0)[: len(rows)]
        self.thread = np.cumsum(is_first) - 1
        self.first = np.flatnonzero(is_first)[self.thread]
        self.previous = np.where(is_first, -1, rows - 1)
        self.next = np.where(np.roll(is_first, -1), -1, rows + 1)
        # A parent that comes later is ignored, which also breaks every cycle.
        self.parent = np.where(
            (shape.parents >= self.first) & (shape.parents < rows), shape.parents, -1
        )
        self.grandparent = self._then(self.parent, self.parent)
        self.child = np.full(len(rows) + 1, -1)
        self.child[self.parent[::-1]] = rows[::-1]
        self.child = self.child[:-1]
        self.depth, self.root = np.zeros(len(rows), int), rows.copy()
        for _ in range(_MAX_DEPTH):
            climbing = np.flatnonzero(self.parent[self.root] >= 0)
            self.depth[climbing] += 1
            self.root[climbing] = self.parent[self.root[climbing]]
        # Replies to the post are each other's siblings.
        self.brood = np.where(self.parent >= 0, self.parent, len(rows) + self.thread)

    def standing(self) -> list[Floats]:
        ones = np.ones(len(self.rows))
        size, position = _total(self.thread, ones), self.rows - self.first
        children = np.bincount(self.parent + 1, minlength=len(ones) + 1)[1:]
        is_top = self.parent < 0
        return [
            self.depth,
            self.depth % 2,
            size,
            position,
            size - position,
            position / size,
            children.astype(float),
            _at(children, self.parent),
            _at(children, self.grandparent),
            _total(self.root, ones),
            self.rows - _at(self.rows, self.parent),
            _at(position, self.parent),
            _at(self.depth, self.previous),
            _at(self.depth, self.next),
            _total(self.thread, is_top) / size,
            _total(self.thread, (children > 0) & is_top) / _total(self.thread, is_top),
        ]

    def timing(self, seconds: Floats) -> list[Floats]:
        return [
            seconds - seconds[self.first],
            seconds - _at(seconds, self.parent),
            _at(seconds, self.parent) - _at(seconds, self.grandparent),
            seconds - _at(seconds, self.previous),
            _at(seconds, self.next) - seconds,
            _at(seconds, self.child) - seconds,
        ]

    def nearest(self, values: Floats) -> list[Floats]:
        relatives = (self.parent, self.grandparent, self.child, self.previous, self.next)
        return [values, *(_at(values, relative) for relative in relatives)]

    def wider(self, values: Floats) -> list[Floats]:
        is_reply = self.parent >= 0
        # In a dialogue, every second comment is by the same person.
        turn = self.root * 2 + self.depth % 2
        other_turn = np.bincount(turn, values, 2 * len(turn))[turn ^ 1]
        other_turns = np.bincount(turn, minlength=2 * len(turn))[turn ^ 1]
        return [
            _at(values, self._then(self.child, self.child)),
            _at(values, self._then(self.previous, self.previous)),
            _at(values, self._then(self.next, self.next)),
            _mean_of_others(self.brood, values),
            _mean_of_others(self.thread, values),
            _mean_of_others(self.thread * 2 + is_reply, values),
            _mean_of_others(turn, values),
            _ratio(other_turn, other_turns),
        ]

    @staticmethod
    def _then(first: Integers, second: Integers) -> Integers:
        return np.append(second, -1)[first]


def _at(values: Floats | Integers, rows: Integers) -> Floats:
    return np.append(values, np.nan)[rows]


def _total(groups: Integers, values: Floats | Flags) -> Floats:
    return np.bincount(groups, values)[groups].astype(float)


def _ratio(totals: Floats, counts: Floats | Integers) -> Floats:
    return totals / np.where(counts > 0, counts, np.nan)


def _mean_of_others(groups: Integers, values: Floats) -> Floats:
    return _ratio(_total(groups, values) - values, np.bincount(groups)[groups] - 1)
