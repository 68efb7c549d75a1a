"""Fitted members, each of which scores a comment by itself."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.features.base import Features
from analysis.classifiers.features.neural import NETWORK_FOLDS
from analysis.classifiers.inputs import Comments, Embeddings, Training
from analysis.classifiers.learners import Lesson, Model
from analysis.classifiers.members import KINDS, MEMBERS, are_neural, kinds_of
from analysis.classifiers.sampling import labelled_first
from analysis.classifiers.stopwatch import Stopwatch
from analysis.text.corpus import Corpus

RULE_WEIGHT = 0.25
TEXTS_AT_ONCE = 20_000
# The heavy parts release Python's lock. More threads would cost too much memory.
THREADS = 2
# Time and memory go by tokens and by classes, so more than these lower the caps on rows.
_TOKENS_A_ROW = 60
_CLASSES = 10
_ROWS_WHATEVER_THEY_COST = 10_000
# With fewer, a network learns less than the linear members do.
_FEWEST_LABELS_FOR_A_NETWORK = 300


@dataclass(frozen=True)
class Panel:
    features: dict[str, Features]
    members: dict[str, Model]

    def scores(self, comments: Comments, watch: Stopwatch | None = None) -> Floats:
        """Members by rows by classes."""
        watch = Stopwatch() if watch is None else watch
        parts = [self._scores(part, watch) for part in comments.parts(TEXTS_AT_ONCE)]
        return np.concatenate(parts, axis=1)

    def _scores(self, comments: Comments, watch: Stopwatch) -> Floats:
        scores = {}
        for kind, features in self.features.items():
            names = [name for name in self.members if MEMBERS[name].kind == kind]
            with watch.timing(*names):
                matrix = features.matrix(_corpus(comments, kind))
            for name in names:
                with watch.timing(name):
                    scores[name] = self.members[name].scores(matrix)
        return np.array([scores[name] for name in self.members], np.float32)

    def only(self, names: list[str]) -> "Panel":
        features = {kind: self.features[kind] for kind in kinds_of(names)}
        return Panel(features, {name: self.members[name] for name in names})

    def state(self) -> State:
        state: State = {"names": list(self.members)}
        for name, member in self.members.items():
            state |= nest(f"members/{name}", member.state())
        for kind, features in self.features.items():
            state |= nest(f"features/{kind}", features.state())
        return state

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        features = {
            kind: KINDS[kind].features.from_state(unnest(f"features/{kind}", state), embeddings)
            for kind in kinds_of(state["names"])
        }
        members = {
            name: MEMBERS[name].model.from_state(unnest(f"members/{name}", state))
            for name in state["names"]
        }
        return cls(features, members)


class FoldPanels(NamedTuple):
    """For each fold, a panel that has learned from the labels of the other folds."""

    panels: list[Panel]

    @classmethod
    def fit(
        cls,
        training: Training,
        folds: Integers,
        embeddings: Embeddings,
        watch: Stopwatch,
        names: list[str],
    ) -> Self:
        """With those of the named members whose features can be had."""
        order, kinds = labelled_first(training.labels), kinds_of(names)
        fit = partial(_fit_kind, training, order, folds, embeddings, watch, names)
        networks = [kind for kind in kinds if KINDS[kind].is_network]
        with ThreadPoolExecutor(THREADS) as pool:
            by_kind = list(pool.map(fit, (kind for kind in kinds if kind not in networks)))
        if np.sum(training.labels >= 0) >= _FEWEST_LABELS_FOR_A_NETWORK:
            by_kind += map(fit, networks)  # One at a time, as each uses every core.
        return cls([_joined(panels) for panels in zip(*filter(None, by_kind), strict=True)])

    def only(self, names: list[str]) -> "FoldPanels":
        return FoldPanels([panel.only(names) for panel in self.panels])

    def mean(self) -> Panel:
        """It has learned from every label, at the price of no further fit."""
        first = self.panels[0]
        members = {
            name: MEMBERS[name].model.mean([panel.members[name] for panel in self.panels])
            for name in first.members
        }
        return Panel(first.features, members)

    def out_of_fold(self, training: Training, folds: Integers, rows: Integers) -> Floats:
        """Members by `rows` by classes."""
        names, comments = list(self.panels[0].members), training.comments
        scores = np.empty((len(names), len(rows), len(training.classes)), np.float32)

        def fill(places: Integers) -> None:
            panel = self.panels[its_folds[places[0]]]
            scores[:, places] = panel.scores(comments.take(rows[places]))

        its_folds = folds[rows] % len(self.panels)
        by_fold = (np.flatnonzero(its_folds == fold) for fold in range(len(self.panels)))
        parts = [
            places[start : start + TEXTS_AT_ONCE]
            for places in by_fold
            for start in range(0, len(places), TEXTS_AT_ONCE)
        ]
        with ThreadPoolExecutor(1 if are_neural(names) else THREADS) as pool:
            list(pool.map(fill, parts))
        return scores


def _fit_kind(
    training: Training,
    order: Integers,
    folds: Integers,
    embeddings: Embeddings,
    watch: Stopwatch,
    names: list[str],
    kind: str,
) -> list[Panel]:
    """One panel a fold, or none where this kind of features cannot be had."""
    corpus = _corpus(training.comments, kind)
    rows = order[: _cap(training, order, KINDS[kind].max_rows)]
    sample = corpus.take(rows)
    if KINDS[kind].reads_titles and not len(sample.tokens):
        return []
    labels, weights = training.labels[rows], np.where(training.is_rule[rows], RULE_WEIGHT, 1)
    pool = np.flatnonzero(labels < 0)
    members = {
        name: member
        for name, member in MEMBERS.items()
        if name in names and member.kind == kind and (len(pool) or not member.needs_pool)
    }
    with watch.timing(*members):
        if (features := KINDS[kind].features.fit(sample, embeddings)) is None:
            return []
        matrix = features.matrix(sample)

    def lesson(its: Integers) -> Lesson:
        return Lesson(matrix[its], labels[its], weights[its], len(training.classes))

    # Few threads fill few folds. A fit for a fold without labels would leave none out.
    fold_count = folds[training.labels >= 0].max() + 1
    fits = min(fold_count, NETWORK_FOLDS) if KINDS[kind].is_network else fold_count
    panels = []
    for fold in range(fits):
        others = np.flatnonzero((labels >= 0) & (folds[rows] % fits != fold))
        labelled, models = lesson(others), {}
        for name, member in members.items():
            with watch.timing(name):
                its = lesson(np.append(others, pool)) if member.needs_pool else labelled
                models[name] = member.learn(its)
        panels.append(Panel({kind: features}, models))
    return [panels[fold % fits] for fold in range(fold_count)]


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
