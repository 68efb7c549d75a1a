"""Fitted members, each of which scores a comment by itself."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.features.base import Features
from analysis.classifiers.inputs import Comments, Embeddings, Training
from analysis.classifiers.learners import Lesson, Linear
from analysis.classifiers.members import KINDS, MEMBERS, kinds_of
from analysis.classifiers.sampling import labelled_first
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

RULE_WEIGHT = 0.25
TEXTS_AT_ONCE = 20_000
# The heavy parts release Python's lock. More threads would cost too much memory.
THREADS = 2
# Time and memory go by tokens and by classes, so more than these lower the caps on rows.
_TOKENS_A_ROW = 60
_CLASSES = 10
_ROWS_WHATEVER_THEY_COST = 10_000


@dataclass(frozen=True)
class Panel:
    features: dict[str, Features]
    members: dict[str, Linear]

    def scores(self, comments: Comments) -> Floats:
        """Members by rows by classes."""
        return np.concatenate(list(map(self._scores, comments.parts(TEXTS_AT_ONCE))), axis=1)

    def _scores(self, comments: Comments) -> Floats:
        scores = {}
        for kind, features in self.features.items():
            matrix = features.matrix(_corpus(comments, kind))
            for name, member in self.members.items():
                if MEMBERS[name].kind == kind:
                    scores[name] = member.scores(matrix)
        return np.array([scores[name] for name in self.members], np.float32)

    def only(self, names: list[str]) -> "Panel":
        features = {kind: self.features[kind] for kind in kinds_of(names)}
        return Panel(features, {name: self.members[name] for name in names})

    def state(self) -> State:
        state: State = {"names": list(self.members)}
        for name, member in self.members.items():
            state |= nest(f"members/{name}", member._asdict())
        for kind, features in self.features.items():
            state |= nest(f"features/{kind}", features.state())
        return state

    @classmethod
    def from_state(cls, state: State, doc2vec: Projection | None) -> Self:
        features = {
            kind: KINDS[kind].features.from_state(unnest(f"features/{kind}", state), doc2vec)
            for kind in kinds_of(state["names"])
        }
        members = {name: Linear(**unnest(f"members/{name}", state)) for name in state["names"]}
        return cls(features, members)


class FoldPanels(NamedTuple):
    """For each fold, a panel that has learned from the labels of the other folds."""

    panels: list[Panel]

    @classmethod
    def fit(cls, training: Training, folds: Integers, embeddings: Embeddings) -> Self:
        fit = partial(_fit_kind, training, labelled_first(training.labels), folds, embeddings)
        with ThreadPoolExecutor(THREADS) as pool:
            by_kind = [panels for panels in pool.map(fit, KINDS) if panels]
        return cls([_joined(panels) for panels in zip(*by_kind, strict=True)])

    def only(self, names: list[str]) -> "FoldPanels":
        return FoldPanels([panel.only(names) for panel in self.panels])

    def mean(self) -> Panel:
        """It has learned from every label, at the price of no further fit."""
        first = self.panels[0]
        return Panel(
            first.features,
            {name: Linear.mean([p.members[name] for p in self.panels]) for name in first.members},
        )

    def out_of_fold(self, comments: Comments, folds: Integers, rows: Integers) -> Floats:
        """Members by `rows` by classes."""
        members = list(self.panels[0].members.values())
        scores = np.empty((len(members), len(rows), len(members[0].intercepts)), np.float32)

        def fill(places: Integers) -> None:
            panel = self.panels[folds[rows[places[0]]]]
            scores[:, places] = panel.scores(comments.take(rows[places]))

        by_fold = (np.flatnonzero(folds[rows] == fold) for fold in range(len(self.panels)))
        parts = [
            places[start : start + TEXTS_AT_ONCE]
            for places in by_fold
            for start in range(0, len(places), TEXTS_AT_ONCE)
        ]
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(fill, parts))
        return scores


def _fit_kind(
    training: Training, order: Integers, folds: Integers, embeddings: Embeddings, kind: str
) -> list[Panel]:
    """One panel a fold, or none where this kind of features cannot be had."""
    corpus = _corpus(training.comments, kind)
    rows = order[: _cap(training, order, KINDS[kind].max_rows)]
    sample = corpus.take(rows)
    if KINDS[kind].reads_titles and not len(sample.tokens):
        return []
    features = KINDS[kind].features.fit(sample, embeddings)
    if features is None:
        return []
    matrix, labels = features.matrix(sample), training.labels[rows]
    weights = np.where(training.is_rule[rows], RULE_WEIGHT, 1)
    pool = np.flatnonzero(labels < 0)

    def lesson(its: Integers) -> Lesson:
        return Lesson(matrix[its], labels[its], weights[its], len(training.classes))

    panels = []
    for fold in range(folds.max() + 1):
        others = np.flatnonzero((labels >= 0) & (folds[rows] != fold))
        labelled = lesson(others)
        members = {
            name: member.learn(lesson(np.append(others, pool)) if member.needs_pool else labelled)
            for name, member in MEMBERS.items()
            if member.kind == kind and (len(pool) or not member.needs_pool)
        }
        panels.append(Panel({kind: features}, members))
    return panels


def _cap(training: Training, order: Integers, max_rows: int) -> int:
    most = int(max_rows * min(1, _CLASSES / len(training.classes)))
    tokens = np.cumsum(np.diff(training.comments.texts.bounds)[order[:most]])
    return max(int(np.sum(tokens <= most * _TOKENS_A_ROW)), _ROWS_WHATEVER_THEY_COST)


def _corpus(comments: Comments, kind: str) -> Corpus:
    if not KINDS[kind].reads_titles:
        return comments.texts
    return Corpus.of([[]] * len(comments)) if comments.titles is None else comments.titles


def _joined(panels: tuple[Panel, ...]) -> Panel:
    return Panel(
        {kind: features for panel in panels for kind, features in panel.features.items()},
        {name: member for panel in panels for name, member in panel.members.items()},
    )
