"""The members of the stack. Each is a linear model on one kind of features."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import ComplementNB

from analysis.arrays import Floats, Integers, State
from analysis.classifiers.features import Characters, WordPairs, Words
from analysis.text.corpus import Corpus


class Features(Protocol):
    def features(self, corpus: Corpus) -> Any: ...

    def state(self) -> State: ...


class Linear(NamedTuple):
    weights: Floats  # Features by classes.
    intercepts: Floats

    def scores(self, features: Any) -> Floats:
        scores: Floats = features @ self.weights + self.intercepts
        return scores


class Kind(NamedTuple):
    """A kind of features, and the most rows that its members learn from."""

    # None for the project's Doc2Vec vectors, which are fitted elsewhere.
    feature_type: type[Words | WordPairs | Characters] | None
    max_rows: int


class Member(NamedTuple):
    kind: str
    learn: Callable[[Any, Integers], Linear]


def linear(model: Any, features: Any, labels: Integers) -> Linear:
    """A fitted scikit-learn model as one column of weights a class, also where there are two."""
    model.fit(features, labels)
    weights, intercepts = np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)
    if weights.shape[1] == 1:
        weights, intercepts = weights * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    return Linear(np.ascontiguousarray(weights, np.float32), intercepts.astype(np.float32))


def _svm(features: Any, labels: Integers) -> Linear:
    """As good as `LinearSVC` with this cost, and six times as fast on 200,000 rows."""
    rows = len(labels)
    cost = np.clip(0.15 * (20_000 / rows) ** 0.5, 0.05, 0.15)
    model = SGDClassifier(
        "modified_huber",
        alpha=1 / (2 * cost * rows),
        max_iter=int(np.clip(300_000 // rows, 4, 50)),
        tol=None,
        class_weight="balanced",
        n_jobs=-1,
        random_state=0,
    )
    return linear(model, features, labels)


def _ridge(features: Any, labels: Integers) -> Linear:
    return linear(RidgeClassifier(class_weight="balanced"), features, labels)


def _naive_bayes(features: Any, labels: Integers) -> Linear:
    weights = ComplementNB(alpha=0.1).fit(features, labels).feature_log_prob_.T
    centred = np.ascontiguousarray(weights - weights.mean(axis=1, keepdims=True), np.float32)
    return Linear(centred, np.zeros(weights.shape[1], np.float32))


KINDS = {
    "words": Kind(Words, 500_000),
    "word_pairs": Kind(WordPairs, 200_000),
    "characters": Kind(Characters, 40_000),
    "doc2vec": Kind(None, 100_000),
}
MEMBERS = {
    "words_bayes": Member("words", _naive_bayes),
    "word_pairs_svm": Member("word_pairs", _svm),
    "word_pairs_bayes": Member("word_pairs", _naive_bayes),
    "characters_svm": Member("characters", _svm),
    "characters_bayes": Member("characters", _naive_bayes),
    "doc2vec": Member("doc2vec", _ridge),
}
