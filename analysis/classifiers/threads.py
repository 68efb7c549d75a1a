"""The member `shape`: boosted trees over a thread's shape and the text scores within it."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.blending import Blend, Jury
from analysis.classifiers.inputs import Shape, Training
from analysis.classifiers.panel import THREADS
from analysis.classifiers.sampling import labelled_first
from analysis.classifiers.thread_features import describe
from analysis.classifiers.trees import Trees
from analysis.text.corpus import Corpus

NAME = "shape"
_MAX_ROWS = 60_000
_FOLDS = 3


class ShapeMember(NamedTuple):
    trees: Trees
    blend: Blend  # Of the text's logits and the trees'.

    @classmethod
    def fit(
        cls, training: Training, folds: Integers, jury: Jury, readings: Floats
    ) -> tuple[Self, Floats, bool] | None:
        """With out-of-fold logits, and whether they beat the text's. None if labels are too few."""
        assert training.comments.shape
        columns, text_logits = _columns(training.comments.shape, readings), readings[:, 1:]
        labels, thirds = training.labels, folds % _FOLDS
        rows = labelled_first(labels)[: min(np.sum(labels >= 0), _MAX_ROWS)]
        # The last lesson leaves no fold out.
        lessons = [rows[thirds[rows] != fold] for fold in range(_FOLDS + 1)]
        if any(len(np.unique(labels[its])) < len(training.classes) for its in lessons):
            return None

        def fit(its: Integers) -> Trees:
            with threadpool_limits(1, "openmp"):
                return Trees.fit(columns[:, its], labels[its])

        with ThreadPoolExecutor(THREADS) as pool:
            *by_fold, trees = pool.map(fit, lessons)
        scores = np.array([text_logits, text_logits])
        for fold, its_trees in enumerate(by_fold):
            scores[1, thirds == fold] = its_trees.logits(columns[:, thirds == fold])
        blend, logits = jury.blend(scores, folds)
        return cls(trees, blend), logits, 1 in jury.choose(scores[:, jury.rows], len)

    def logits(self, shape: Shape, readings: Floats) -> Floats:
        """A comment whose thread is unknown is judged by its text alone."""
        own, text_logits = self.trees.logits(_columns(shape, readings)), readings[:, 1:]
        blended = self.blend.logits(np.array([text_logits, own]))
        return np.where(shape.threads[:, None] < 0, text_logits, blended)

    def state(self) -> State:
        return nest("trees", self.trees.state()) | nest("blend", self.blend._asdict())

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Trees(**unnest("trees", state)), Blend(**unnest("blend", state)))


def readings_of(texts: Corpus, text_logits: Floats) -> Floats:
    """All that this member needs of each text: its length, and then its logits."""
    return np.column_stack([np.diff(texts.bounds), text_logits]).astype(np.float32)


def _columns(shape: Shape, readings: Floats) -> Floats:
    return describe(shape, readings[:, 0], readings[:, 2:] - readings[:, 1:2])
