"""Linear models that need only products with their matrix. All weigh their classes equally."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from analysis.arrays import Floats, Integers, State
from analysis.classifiers.features.base import Matrix

_RIDGE_TOLERANCE = 0.02
_MAX_RIDGE_STEPS = 30


class Model(Protocol):
    """What a member has learned."""

    def scores(self, matrix: Matrix) -> Floats: ...

    @classmethod
    def mean(cls, models: list[Self]) -> Self: ...

    def state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


class Linear(NamedTuple):
    weights: Floats  # Features by classes.
    intercepts: Floats

    def scores(self, matrix: Matrix) -> Floats:
        scores: Floats = matrix @ self.weights + self.intercepts
        return scores

    @classmethod
    def mean(cls, models: "list[Linear]") -> "Linear":
        weights, intercepts = (sum(each) / len(models) for each in zip(*models, strict=True))
        return cls(np.asarray(weights), np.asarray(intercepts))

    def state(self) -> State:
        return self._asdict()

    @classmethod
    def from_state(cls, state: State) -> "Linear":
        return cls(**state)


@dataclass(frozen=True)
class Lesson:
    """Rows with the label -1 are only for learners that ask for the unlabelled pool."""

    matrix: Matrix
    labels: Integers
    weights: Floats
    class_count: int

    def targets(self) -> Floats:
        """Rows by classes: each row's weight, scaled so that all classes weigh the same."""
        targets = (self.labels[:, None] == np.arange(self.class_count)) * self.weights[:, None]
        totals = targets.sum(axis=0)
        balanced: Floats = targets * (totals.mean() / np.maximum(totals, 1e-9))
        return balanced.astype(np.float32)


Learner = Callable[[Lesson], Model]


def naive_bayes(lesson: Lesson) -> Linear:
    """Each class against the rest."""
    targets = lesson.targets()
    counts = lesson.matrix.T @ targets
    weights = _log_ratios(counts, smoothing=0.1)
    means = (counts.sum(axis=1) / max(targets.sum(), 1e-9)).astype(np.float32)
    return Linear(weights, -means @ weights)


def ridge(lesson: Lesson, penalty: float = 2.0) -> Linear:
    return _ridge(lesson.matrix, lesson.targets(), np.full((1, 1), penalty, np.float32))


def scaled_ridge(lesson: Lesson, penalty: float = 5.0) -> Linear:
    """Ridge on features scaled by naive Bayes' log-count ratios (Wang and Manning, 2012)."""
    targets = lesson.targets()
    ratios = _log_ratios(lesson.matrix.T @ targets, smoothing=0.1)
    return _ridge(lesson.matrix, targets, penalty / (ratios**2 + 0.01))


def self_trained(lesson: Lesson) -> Linear:
    """Ridge that also learns from the unlabelled rows that it is surest of."""
    unlabelled = np.flatnonzero(lesson.labels < 0)
    scores = ridge(lesson).scores(lesson.matrix[unlabelled])
    labels, weights = lesson.labels.copy(), lesson.weights.copy()
    for label in range(lesson.class_count):
        its_rows = np.flatnonzero(scores.argmax(axis=1) == label)
        surest = its_rows[np.argsort(-scores[its_rows, label])[: len(its_rows) // 4]]
        labels[unlabelled[surest]] = label
        # A class's guessed labels together never outweigh its given ones.
        given = lesson.weights[lesson.labels == label].sum()
        weights[unlabelled[surest]] = min(0.5, given / max(len(surest), 1))
    return ridge(Lesson(lesson.matrix, labels, weights, lesson.class_count))


def _log_ratios(counts: Floats, smoothing: float) -> Floats:
    inside = counts + np.float32(smoothing)
    outside = (inside.sum(axis=1, keepdims=True) - inside) / (counts.shape[1] - 1)
    ratios: Floats = np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))
    return ratios


def _ridge(matrix: Matrix, targets: Floats, penalties: Floats) -> Linear:
    """Conjugate gradients on all classes at once, which takes a `Product` as it is."""
    row_weights = targets.sum(axis=1, keepdims=True)
    total = max(float(row_weights.sum()), 1e-9)
    shares = targets.sum(axis=0) / total
    means = (matrix.T @ row_weights)[:, 0] / total
    # With two classes, one's weights are the other's negated.
    columns = slice(1, 2) if targets.shape[1] == 2 else slice(None)
    penalties = penalties[:, columns] if penalties.shape[1] > 1 else penalties
    pull = matrix.T @ (targets - row_weights * shares)[:, columns]
    diagonal = (matrix**2).T @ row_weights + penalties

    def curvature(flat: Floats) -> Floats:
        weights = flat.reshape(pull.shape)
        scores = matrix @ weights - means @ weights
        return np.ravel(matrix.T @ (row_weights * scores) + penalties * weights)

    def eased(flat: Floats) -> Floats:
        return np.ravel(flat.reshape(pull.shape) / diagonal)

    square = (pull.size, pull.size)
    flat, _ = cg(
        LinearOperator(square, curvature, dtype=np.float32),
        pull.ravel(),
        rtol=_RIDGE_TOLERANCE,
        maxiter=_MAX_RIDGE_STEPS,
        M=LinearOperator(square, eased, dtype=np.float32),
    )
    weights = flat.reshape(pull.shape)
    weights = np.hstack([-weights, weights]) if targets.shape[1] == 2 else weights
    return Linear(weights, -means @ weights)
