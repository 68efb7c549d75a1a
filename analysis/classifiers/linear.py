"""Linear models, fitted with nothing but products of their feature matrix.

That lets them take a `Product`, which scikit-learn's learners cannot. In `benchmarks.learners` they
are about as accurate as `RidgeClassifier` and `MultinomialNB`. Ridge is 1.3 to 8.6 times as fast,
and naive Bayes 1.5 to 2.5 times.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from analysis.arrays import Floats, Integers, State
from analysis.classifiers.features.base import Matrix

_RIDGE_TOLERANCE = 0.02
_MAX_RIDGE_STEPS = 30
_SMOOTHING = np.float32(0.1)


class Linear(NamedTuple):
    weights: Floats  # The shape is (features, classes).
    intercepts: Floats

    def scores(self, matrix: Matrix) -> Floats:
        scores: Floats = matrix @ self.weights + self.intercepts
        return scores

    @classmethod
    def mean(cls, models: "list[Linear]") -> "Linear":
        return cls._make(sum(arrays) / len(models) for arrays in zip(*models, strict=True))

    def state(self) -> State:
        return self._asdict()

    @classmethod
    def from_state(cls, state: State) -> "Linear":
        return cls(**state)


def balanced_targets(labels: Integers, class_count: int, weights: Floats) -> Floats:
    """Puts each row's weight into its class's column, scaled so that all classes weigh the same."""
    targets = (labels[:, None] == np.arange(class_count)) * weights[:, None]
    totals = targets.sum(axis=0)
    balanced: Floats = targets * (totals.mean() / np.maximum(totals, 1e-9))
    return balanced.astype(np.float32)


def fit_naive_bayes(matrix: Matrix, targets: Floats) -> Linear:
    """Fits each class against the rest."""
    counts = matrix.T @ targets
    weights = log_count_ratios(counts)
    means = (counts.sum(axis=1) / max(targets.sum(), 1e-9)).astype(np.float32)
    return Linear(weights, -means @ weights)


def log_count_ratios(counts: Floats) -> Floats:
    inside = counts + _SMOOTHING
    outside = (inside.sum(axis=1, keepdims=True) - inside) / (counts.shape[1] - 1)
    ratios: Floats = np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))
    return ratios


def fit_ridge(matrix: Matrix, targets: Floats, alpha: float | Floats = 2.0) -> Linear:
    """Solves for all classes at once. `alpha` may have a penalty for each feature and class."""
    row_weights = targets.sum(axis=1, keepdims=True)
    total = max(float(row_weights.sum()), 1e-9)
    shares = targets.sum(axis=0) / total
    means = (matrix.T @ row_weights)[:, 0] / total
    # With two classes, the weights of one are those of the other, negated.
    columns = slice(1, 2) if targets.shape[1] == 2 else slice(None)
    penalties = alpha[:, columns] if isinstance(alpha, np.ndarray) else alpha
    right_side = matrix.T @ (targets - row_weights * shares)[:, columns]
    diagonal = (matrix**2).T @ row_weights + penalties

    def times_hessian(flat: Floats) -> Floats:
        weights = flat.reshape(right_side.shape)
        scores = matrix @ weights - means @ weights
        return np.ravel(matrix.T @ (row_weights * scores) + penalties * weights)

    def precondition(flat: Floats) -> Floats:
        return np.ravel(flat.reshape(right_side.shape) / diagonal)

    square = (right_side.size, right_side.size)
    flat, _ = cg(
        LinearOperator(square, times_hessian, dtype=np.float32),
        right_side.ravel(),
        rtol=_RIDGE_TOLERANCE,
        maxiter=_MAX_RIDGE_STEPS,
        M=LinearOperator(square, precondition, dtype=np.float32),
    )
    weights = flat.reshape(right_side.shape)
    weights = np.hstack([-weights, weights]) if targets.shape[1] == 2 else weights
    return Linear(weights, -means @ weights)
