"""Weighs members' out-of-fold scores into calibrated logits, and drops members that add nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Training
from analysis.classifiers.sampling import labelled_first

# Rows times classes.
_MAX_SCORES, _MAX_SLOW_SCORES = 160_000, 30_000
_FEWEST_OF_A_CLASS = 3
# Few labels cannot tell members apart, so weights are drawn towards being equal.
_PULL = 10.0
_LARGEST_BOOST = 5
_SMALLEST_WEIGHT = 1e-3
# How far one unit of a member's cost must lower the log loss.
_PRICE = 0.0005


class Blend(NamedTuple):
    weights: Floats  # One for each member.
    mixing: Floats  # Classes by classes: what the score for one says about the others.
    intercepts: Floats

    def logits(self, scores: Floats) -> Floats:
        """From members by rows by classes."""
        logits: Floats = np.einsum("m,mrc->rc", self.weights, scores) @ self.mixing
        return logits + self.intercepts


@dataclass(frozen=True)
class Jury:
    """The rows whose labels choose, weigh and calibrate members."""

    rows: Integers
    labels: Integers
    weights: Floats  # They undo a sample's bias towards rare classes.
    folds: Integers
    is_of_people: bool

    @classmethod
    def of(cls, training: Training, folds: Integers, is_slow: bool = False) -> Self:
        """A rule's labels are too easy to predict, so they count only if a class has no others."""
        classes = len(training.classes)
        labels = np.where(training.is_rule, -1, training.labels)
        fewest = np.bincount(labels[labels >= 0], minlength=classes).min()
        if not (is_of_people := bool(fewest >= _FEWEST_OF_A_CLASS or not training.is_rule.any())):
            labels = training.labels
        sizes = np.bincount(labels[labels >= 0], minlength=classes)
        most = (_MAX_SLOW_SCORES if is_slow else _MAX_SCORES) // classes
        rows = labelled_first(labels)[: min(sizes.sum(), most)]
        shares = sizes if training.shares is None else training.shares
        weights = (shares / np.maximum(np.bincount(labels[rows]), 1))[labels[rows]]
        return cls(rows, labels[rows], weights / weights.mean(), folds[rows], is_of_people)

    def choose(self, scores: Floats, cost_of: Callable[[list[int]], float]) -> list[int]:
        """Tries to do without each member, the least useful first. `scores` are of `rows`."""
        standard = scores / _spreads(scores)[:, None, None]
        kept = list(range(len(scores)))
        blend, loss = _fit(standard, self.labels, self.weights)
        for member in np.argsort(blend.weights, kind="stable").tolist():
            if not (others := [each for each in kept if each != member]):
                break
            start = blend._replace(weights=blend.weights[np.array(kept) != member])
            lesser, its_loss = _fit(standard[others], self.labels, self.weights, start)
            if its_loss - loss < _PRICE * (cost_of(kept) - cost_of(others)):
                kept, blend, loss = others, lesser, its_loss
        return kept

    def blend(self, scores: Floats, folds: Integers) -> tuple[Blend, Floats]:
        """Given the scores of all rows, also their logits from blends blind to their own fold."""
        logits = np.empty(scores.shape[1:])
        for fold in np.unique(folds):
            its = folds == fold
            logits[its] = self.weigh(scores, without_fold=fold).logits(scores[:, its])
        return self.weigh(scores), logits

    def blind_logits(self, scores: Floats, cost_of: Callable[[list[int]], float]) -> Floats:
        """Those of `rows`, with the members too chosen anew without each fold."""
        logits = np.empty(scores.shape[1:])
        for own in (self.folds == fold for fold in np.unique(self.folds)):
            rest = np.flatnonzero(~own)
            others = type(self)(rest, self.labels[rest], self.weights[rest], self.folds[rest], True)
            kept = scores[others.choose(scores[:, rest], cost_of)]
            logits[own] = others.weigh(kept).logits(kept[:, own])
        return logits

    def weigh(self, scores: Floats, without_fold: int = -1) -> Blend:
        spreads, is_used = _spreads(scores[:, self.rows]), self.folds != without_fold
        standard = scores[:, self.rows[is_used]] / spreads[:, None, None]
        given = standard, self.labels[is_used], self.weights[is_used]
        blend = _fit(*given)[0]
        blend = _mixed(blend, *given) if scores.shape[2] > 2 else blend
        return blend._replace(weights=blend.weights / spreads)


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
        loss, errors = _loss_and_errors(logits, truth)
        slope = np.append(flat @ errors.ravel(), errors.sum(axis=1)) + pulls * (values - centre)
        return (loss + pulls @ (values - centre) ** 2 / 2) / max(rows, 1), slope / max(rows, 1)

    found = minimize(
        loss_and_slope,
        centre if start is None else np.append(start.weights, start.intercepts),
        jac=True,
        method="L-BFGS-B",
        bounds=[(_SMALLEST_WEIGHT, None)] * members + [(None, None)] * classes,
        options={"ftol": 1e-6, "maxiter": 100},
    )
    return Blend(found.x[:members], np.eye(classes), found.x[members:]), float(found.fun)


def _mixed(blend: Blend, scores: Floats, labels: Integers, row_weights: Floats) -> Blend:
    """Small classes weigh more here, or only the borders between large ones would be mended."""
    from scipy.optimize import minimize

    given = np.vstack([blend.logits(scores).T, np.ones(len(labels))])
    classes = len(given) - 1
    is_class = np.arange(classes)[:, None] == labels
    sizes = is_class.sum(axis=1) + 0.5
    boosts = np.minimum(sizes.mean() / sizes, _LARGEST_BOOST)
    truth = is_class * boosts[:, None]
    tilt = np.log(sizes * boosts / (is_class @ row_weights + 0.5))
    centre, pull = np.column_stack([np.eye(classes), tilt]), _PULL * classes

    def loss_and_slope(flat: Floats) -> tuple[float, Floats]:
        away = flat.reshape(centre.shape)
        loss, errors = _loss_and_errors((centre + away) @ given, truth)
        slope = errors @ given.T + pull * away
        return float(loss + pull * flat @ flat / 2) / len(labels), slope.ravel() / len(labels)

    start, options = np.zeros(centre.size), {"ftol": 1e-6, "maxiter": 100}
    away = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    found = centre + away.reshape(centre.shape)
    mixing = found[:, :-1].T
    return Blend(blend.weights, mixing, blend.intercepts @ mixing + found[:, -1] - tilt)


def _loss_and_errors(logits: Floats, truth: Floats) -> tuple[float, Floats]:
    """Both are classes by rows. `truth` has each row's weight at its class."""
    logits = logits - logits.max(axis=0)
    odds, row_weights = np.exp(logits), truth.sum(axis=0)
    totals = odds.sum(axis=0)
    loss = row_weights @ np.log(totals) - np.vdot(truth, logits)
    return float(loss), odds * (row_weights / totals) - truth
