"""Boosted trees as plain arrays, which need no scikit-learn to score.

Each split rules out the leaves on the side that a row does not take. A tree's leaves are the bits
of one number, so all trees are walked together, a feature at a time (Lucchese and others, 2015).
That is 2 to 2.7 times as fast as the booster in `benchmarks.learners`, and needs no pickle of it.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from analysis.arrays import Floats, Integers

MAX_LEAVES = 32
_ALL_LEAVES = 2**MAX_LEAVES - 1
_ROWS_THAT_FIT_THE_CACHE = 2000


@dataclass(frozen=True)
class Trees:
    leaves: Floats  # The shape is (rounds, outputs, leaves), with leaves from left to right.
    # The other arrays have an entry for each split.
    trees: Integers
    features: Integers
    thresholds: Floats
    left_leaves: Integers  # Each bit is a leaf.
    is_missing_left: Integers

    @classmethod
    def of(cls, booster: Any, features: Integers) -> Self:
        """scikit-learn has no public view of these trees. A test compares both predictions."""
        rounds = booster._predictors
        leaves = np.zeros((len(rounds) * len(rounds[0]), MAX_LEAVES), np.float32)
        splits = []

        def walk(tree: int, nodes: Any, place: int, first_leaf: int) -> int:
            node = nodes[place]
            if node["is_leaf"]:
                leaves[tree, first_leaf] = node["value"]
                return first_leaf + 1
            middle = walk(tree, nodes, node["left"], first_leaf)
            split = features[node["feature_idx"]], node["num_threshold"], 2**middle - 2**first_leaf
            splits.append((tree, *split, node["missing_go_to_left"]))
            return walk(tree, nodes, node["right"], middle)

        for tree, predictor in enumerate(chain.from_iterable(rounds)):
            walk(tree, predictor.nodes, 0, 0)
        leaves[: len(rounds[0])] += booster._baseline_prediction.reshape(-1, 1)
        trees, used, thresholds, left, is_missing_left = np.array(splits, float).reshape(-1, 5).T
        return cls(
            leaves.reshape(len(rounds), -1, MAX_LEAVES),
            trees.astype(int),
            used.astype(int),
            thresholds.copy(),
            left.astype(np.uint32),
            is_missing_left.astype(int),
        )

    def scores(self, matrix: Floats) -> Floats:
        """Returns logits of shape (rows, classes)."""
        columns, (rounds, outputs, _) = matrix.T, self.leaves.shape
        steps = [
            (np.where(np.isnan(columns[f]), len(cuts) + 1, np.searchsorted(cuts, columns[f])), left)
            for f, cuts, left in self._tables
        ]
        sums = np.empty((columns.shape[1], outputs))
        for start in range(0, len(sums), _ROWS_THAT_FIT_THE_CACHE):
            rows = slice(start, start + _ROWS_THAT_FIT_THE_CACHE)
            possible = np.full((len(sums[rows]), rounds * outputs), _ALL_LEAVES, np.uint32)
            for bins, table in steps:
                possible &= table.take(bins[rows], axis=0)
            leftmost = np.bitwise_count(~possible & (possible - 1))
            values = self.leaves.take(leftmost + np.arange(rounds * outputs) * MAX_LEAVES)
            sums[rows] = values.reshape(-1, rounds, outputs).sum(axis=1, dtype=float)
        return sums * [-0.5, 0.5] if outputs == 1 else sums

    @cached_property
    def _tables(self) -> list[tuple[int, Floats, Integers]]:
        """Lists each feature, its thresholds, and the leaves possible past each one and for NaN."""
        tables: list[tuple[int, Floats, Integers]] = []
        for feature in np.unique(self.features).tolist():
            splits = np.flatnonzero(self.features == feature)
            cuts, places = np.unique(self.thresholds[splits], return_inverse=True)
            table = np.full((len(cuts) + 2, self.leaves[..., 0].size), _ALL_LEAVES, np.uint32)
            np.bitwise_and.at(table, (places + 1, self.trees[splits]), ~self.left_leaves[splits])
            table[:-1] = np.bitwise_and.accumulate(table[:-1])
            splits = splits[self.is_missing_left[splits] == 0]
            np.bitwise_and.at(table[-1], self.trees[splits], ~self.left_leaves[splits])
            tables.append((feature, cuts, table))
        return tables
