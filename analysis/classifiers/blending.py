"""Weighs members' out-of-fold scores into calibrated logits, and drops members that add nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Training
from analysis.classifiers.sampling import labelled_first

# Rows times classes.
_MAX_SCORES = 160_000
_FEWEST_OF_A_CLASS = 3
# Few labels cannot tell members apart, so weights are drawn towards being equal.
_PULL = 10.0
_SMALLEST_WEIGHT = 1e-3
# How far one unit of a member's cost must lower the log loss.
_PRICE = 0.0005


class Blend(NamedTuple):
    weights: Floats  # One for each member.
    intercepts: Floats

    def logits(self, scores: Floats) -> Floats:
        """From members by rows by classes."""
        logits: Floats = np.einsum("m,mrc->rc", self.weights, scores) + self.intercepts
        return logits


@dataclass(frozen=True)
class Jury:
    """The rows whose labels choose, weigh and calibrate members."""

    rows: Integers
    labels: Integers
    weights: Floats  # They undo a sample's bias towards rare classes.
    folds: Integers

    @classmethod
    def of(cls, training: Training, folds: Integers) -> Self:
        """A rule's labels are too easy to predict, so they count only if a class has no others."""
        classes = len(training.classes)
        labels = np.where(training.is_rule, -1, training.labels)
        if np.bincount(labels[labels >= 0], minlength=classes).min() < _FEWEST_OF_A_CLASS:
            labels = training.labels
        sizes = np.bincount(labels[labels >= 0], minlength=classes)
        rows = labelled_first(labels)[: min(sizes.sum(), _MAX_SCORES // classes)]
        shares = sizes if training.shares is None else training.shares
        weights = (shares / np.maximum(np.bincount(labels[rows]), 1))[labels[rows]]
        return cls(rows, labels[rows], weights / weights.mean(), folds[rows])

    def choose(self, scores: Floats, cost_of: Callable[[list[int]], float]) -> list[int]:
        """Tries to do without each member, the least useful first. `scores` are of `rows`."""
        standard = scores / _spreads(scores)[:, None, None]
        kept = list(range(len(scores)))
        blend, loss = _fit(standard, self.labels, self.weights)
        for member in np.argsort(blend.weights, kind="stable").tolist():
            if not (others := [each for each in kept if each != member]):
                break
            start = Blend(blend.weights[np.array(kept) != member], blend.intercepts)
            lesser, its_loss = _fit(standard[others], self.labels, self.weights, start)
            if its_loss - loss < _PRICE * (cost_of(kept) - cost_of(others)):
                kept, blend, loss = others, lesser, its_loss
        return kept

    def blend(self, scores: Floats, folds: Integers) -> tuple[Blend, Floats]:
        """Given the scores of all rows, also their logits from blends blind to their own fold."""
        spreads = _spreads(scores[:, self.rows])
        standard = scores[:, self.rows] / spreads[:, None, None]

        def fit(places: Integers) -> Blend:
            return _fit(standard[:, places], self.labels[places], self.weights[places])[0]

        whole = fit(np.arange(len(self.rows)))
        logits = np.empty(scores.shape[1:])
        for fold in np.unique(folds):
            weights, intercepts = fit(np.flatnonzero(self.folds != fold))
            its = folds == fold
            logits[its] = Blend(weights / spreads, intercepts).logits(scores[:, its])
        return Blend(whole.weights / spreads, whole.intercepts), logits


def _spreads(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=2, keepdims=True)
    spreads: Floats = np.maximum(centred.std(axis=(1, 2)), 1e-6)
    return spreads


def _fit(
    scores: Floats, labels: Integers, row_weights: Floats, start: Blend | None = None
) -> tuple[Blend, float]:
    """With its penalised mean log loss. No weight is negative: that would only fit noise."""
    from scipy.optimize import minimize

    members, rows, classes = scores.shape
    # Classes before rows, because NumPy is slow along a short last axis.
    flat = np.ascontiguousarray(scores.transpose(0, 2, 1), np.float64).reshape(members, -1)
    truth = (np.arange(classes)[:, None] == labels) * row_weights
    shares = np.log((truth.sum(axis=1) + 0.5) / (row_weights.sum() + 0.5 * classes))
    centre = np.append(np.full(members, 0.5 / members), shares)
    pulls = np.append(np.full(members, _PULL), np.ones(classes))

    def loss_and_slope(values: Floats) -> tuple[float, Floats]:
        logits = (values[:members] @ flat).reshape(classes, rows) + values[members:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        loss = row_weights @ np.log(totals) - np.vdot(truth, logits)
        errors = odds * (row_weights / totals) - truth
        slope = np.append(flat @ errors.ravel(), errors.sum(axis=1)) + pulls * (values - centre)
        return (loss + pulls @ (values - centre) ** 2 / 2) / max(rows, 1), slope / max(rows, 1)

    found = minimize(
        loss_and_slope,
        centre if start is None else np.append(*start),
        jac=True,
        method="L-BFGS-B",
        bounds=[(_SMALLEST_WEIGHT, None)] * members + [(None, None)] * classes,
        options={"ftol": 1e-6, "maxiter": 100},
    )
    return Blend(found.x[:members], found.x[members:]), float(found.fun)
