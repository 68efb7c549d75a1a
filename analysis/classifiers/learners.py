"""The members as scikit-learn estimators: a member is a `FeatureTransformer` and a `Learner`."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from analysis.arrays import Floats, Integers
from analysis.classifiers import linear
from analysis.classifiers.features.base import Matrix
from analysis.classifiers.inputs import Embeddings
from analysis.classifiers.linear import Linear
from analysis.classifiers.members import KINDS
from analysis.classifiers.networks import Network
from analysis.classifiers.trees import MAX_LEAVES, Trees
from analysis.text.corpus import Corpus

Texts = Corpus | Iterable[str]


def as_corpus(texts: Texts) -> Corpus:
    """A string is taken as tokens with spaces between them."""
    return texts if isinstance(texts, Corpus) else Corpus.of_lines(texts)


class FeatureTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into one of the `KINDS` of features. `features_` is None if there are none."""

    def __init__(self, kind: str = "words", embeddings: Embeddings | None = None) -> None:
        self.kind = kind
        self.embeddings = embeddings

    def fit(self, X: Texts, y: Integers | None = None) -> Self:
        embeddings = self.embeddings or Embeddings()
        self.features_ = KINDS[self.kind].features.fit(as_corpus(X), embeddings)
        return self

    def transform(self, X: Texts) -> Matrix:
        if self.features_ is None:
            raise ValueError(f"These texts and embeddings give no features of kind {self.kind!r}.")
        return self.features_.transform(as_corpus(X))


class Learner(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from class numbers, with -1 for an unlabelled row. A subclass implements `_fit`.

    `n_classes` is needed only where the last class may be missing from `y`, as in a fold.
    """

    uses_unlabelled_rows = False

    def __init__(self, n_classes: int | None = None) -> None:
        self.n_classes = n_classes

    def fit(self, X: Matrix, y: Integers, sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.arange(self.n_classes or np.max(y) + 1)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.model_ = self._fit(X, np.asarray(y, int), weights)
        return self

    def decision_function(self, X: Matrix) -> Floats:
        return as_decisions(self.model_.scores(X))

    def predict(self, X: Matrix) -> Integers:
        return np.asarray(self.model_.scores(X).argmax(axis=1))

    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Any:
        raise NotImplementedError

    def _targets(self, y: Integers, weights: Floats) -> Floats:
        return linear.balanced_targets(y, len(self.classes_), weights)


def as_decisions(scores: Floats) -> Floats:
    """Two classes get one column, as scikit-learn's metrics expect."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class NaiveBayes(Learner):
    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Linear:
        return linear.fit_naive_bayes(X, self._targets(y, weights))


class Ridge(Learner):
    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Linear:
        return linear.fit_ridge(X, self._targets(y, weights))


class ScaledRidge(Learner):
    """Fits ridge on features scaled by naive Bayes' log-count ratios (Wang and Manning, 2012)."""

    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Linear:
        targets = self._targets(y, weights)
        ratios = linear.log_count_ratios(X.T @ targets)
        return linear.fit_ridge(X, targets, alpha=5.0 / (ratios**2 + 0.01))


class SelfTrainedRidge(Ridge):
    """Fits ridge again with the quarter of the unlabelled rows that a first fit is surest of."""

    uses_unlabelled_rows = True

    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Linear:
        unlabelled = np.flatnonzero(y < 0)
        scores = super()._fit(X, y, weights).scores(X[unlabelled])
        labels, new_weights = y.copy(), weights.copy()
        for label in self.classes_:
            rows = np.flatnonzero(scores.argmax(axis=1) == label)
            surest = unlabelled[rows[np.argsort(-scores[rows, label])[: len(rows) // 4]]]
            labels[surest] = label
            # A class's guessed labels together never outweigh its given ones.
            new_weights[surest] = min(0.5, weights[y == label].sum() / max(len(surest), 1))
        return super()._fit(X, labels, new_weights)


class NeuralNetwork(Learner):
    """Trains the network that its matrix of `Sequences` builds."""

    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Network:
        from analysis.neural.training import train

        build = partial(X.build, len(self.classes_))
        file = train(build, X.rows, self._targets(y, weights), X.seconds)
        return Network([file], len(self.classes_))


class BoostedTrees(Learner):
    """Learns the member `shape` from thread features. Every class must occur."""

    def _fit(self, X: Matrix, y: Integers, weights: Floats) -> Trees:
        # A feature that is missing throughout would crash the booster.
        usable = np.flatnonzero(~np.isnan(X).all(axis=0))
        booster = HistGradientBoostingClassifier(
            learning_rate=0.15,
            max_iter=60,
            max_leaf_nodes=MAX_LEAVES,
            min_samples_leaf=30,
            l2_regularization=10,
            max_features=0.4,
            max_bins=63,
            early_stopping=False,
            random_state=0,
        )
        with threadpool_limits(1, "openmp"):
            booster.fit(X[:, usable], y, None if (weights == 1).all() else weights)
        return Trees.of(booster, usable)
