"""Features of a comment's place in its thread, and of the text scores of the comments near it."""

import numpy as np

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Flags, ThreadStructure
from analysis.text.corpus import Corpus

_MAX_DEPTH = 30


def text_features_of(texts: Corpus, text_logits: Floats) -> Floats:
    """Returns all that thread features need of each text: its length, and then its logits."""
    return np.column_stack([np.diff(texts.bounds), text_logits]).astype(np.float32)


def thread_features(structure: ThreadStructure, text_features: Floats) -> Floats:
    """Returns a row for each comment, with NaN where it has no such relative."""
    tree = _ReplyTree(structure)
    columns = [*tree.position(), *tree.timing(structure.seconds)]
    columns += tree.of_neighbours(np.log1p(text_features[:, 0]))
    for scores in (text_features[:, 2:] - text_features[:, 1:2]).T:
        columns += [*tree.of_neighbours(scores), *tree.of_context(scores)]
    return np.array(columns, np.float32).T


class _ReplyTree:
    """Has an array for each kind of relative, with that relative's row or -1."""

    def __init__(self, structure: ThreadStructure) -> None:
        self.rows = rows = np.arange(len(structure.threads))
        is_first = np.append(True, np.diff(structure.threads) != 0)[: len(rows)]
        self.thread = np.cumsum(is_first) - 1
        self.first = np.flatnonzero(is_first)[self.thread]
        self.previous = np.where(is_first, -1, rows - 1)
        self.next = np.where(np.roll(is_first, -1), -1, rows + 1)
        # A parent that comes later is ignored, which also breaks every cycle.
        self.parent = np.where(
            (structure.parents >= self.first) & (structure.parents < rows), structure.parents, -1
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
        self.sibling_group = np.where(self.parent >= 0, self.parent, len(rows) + self.thread)

    def position(self) -> list[Floats]:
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

    def of_neighbours(self, values: Floats) -> list[Floats]:
        relatives = (self.parent, self.grandparent, self.child, self.previous, self.next)
        return [values, *(_at(values, relative) for relative in relatives)]

    def of_context(self, values: Floats) -> list[Floats]:
        is_reply = self.parent >= 0
        # In a dialogue, every second comment is by the same person.
        turn = self.root * 2 + self.depth % 2
        other_turn = np.bincount(turn, values, 2 * len(turn))[turn ^ 1]
        other_turns = np.bincount(turn, minlength=2 * len(turn))[turn ^ 1]
        return [
            _at(values, self._then(self.child, self.child)),
            _at(values, self._then(self.previous, self.previous)),
            _at(values, self._then(self.next, self.next)),
            _mean_of_others(self.sibling_group, values),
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
