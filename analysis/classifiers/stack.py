"""A classifier: linear members, whose out-of-fold scores a logistic regression combines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.features import Words
from analysis.classifiers.members import MEMBERS, Features, Linear, linear
from analysis.classifiers.sampling import FOLDS, assign_folds
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

MAX_ROWS = max(member.max_rows for member in MEMBERS.values())
_MAX_COMBINER_ROWS = 60_000
_TEXTS_AT_ONCE = 10_000
NO_LABEL = -1


class Predictions(NamedTuple):
    labels: Integers  # Places in `Stack.classes`, or NO_LABEL.
    probabilities: Floats


@dataclass(frozen=True)
class Stack:
    classes: list[str]
    shares: Floats  # Of each class among all training comments.
    features: dict[str, Features]
    members: dict[str, Linear]
    combiner: Linear

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        labels: Integers,
        threads: Integers,
        class_sizes: dict[str, int],
        embedding: Projection | None,
        advance: Callable[[int], None] = lambda _: None,
    ) -> tuple[Self, Predictions]:
        """Also returns each row's out-of-fold prediction. Rows must be in `fair_order`.

        A member is the mean of its fits, which spares a further fit on all rows.
        """
        folds = assign_folds(labels, threads)
        features: dict[str, Features] = {}
        fits: dict[str, list[Linear]] = {}
        for name, member in MEMBERS.items():
            sample = corpus.part(0, member.max_rows)
            fitted = member.feature_type.fit(sample) if member.feature_type else embedding
            if fitted is not None:
                features[name] = fitted
                fits[name] = _fit_folds(member.learn, _matrix(fitted, sample), labels, folds)
            advance(1)

        scores = np.empty((len(corpus), len(fits) * len(class_sizes)), np.float32)
        for start in range(0, len(corpus), _TEXTS_AT_ONCE):
            rows = slice(start, start + _TEXTS_AT_ONCE)
            part = corpus.part(rows.start, rows.stop)
            scores[rows] = np.hstack(
                [
                    _out_of_fold(fits[name], features[name].features(part), folds[rows])
                    for name in fits
                ]
            )

        shares = np.array(list(class_sizes.values())) / sum(class_sizes.values())
        first = labels[:_MAX_COMBINER_ROWS]
        combiner = linear(
            LogisticRegression(class_weight="balanced", max_iter=200), scores[: len(first)], first
        )
        members = {
            name: Linear(*(np.mean(part, axis=0) for part in zip(*each, strict=True)))
            for name, each in fits.items()
        }
        stack = cls(list(class_sizes), shares, features, members, combiner)
        advance(1)
        return stack, stack._combine(scores)

    def member_scores(self, corpus: Corpus) -> dict[str, Floats]:
        return {
            name: member.scores(self.features[name].features(corpus))
            for name, member in self.members.items()
        }

    def predict(self, corpus: Corpus, scores: dict[str, Floats] | None = None) -> Predictions:
        """A text without a known word gets no label: it would be the same guess for all of them."""
        predictions = self._combine(
            np.hstack(list((scores or self.member_scores(corpus)).values()))
        )
        words = self.features["naive_bayes"]
        assert isinstance(words, Words)
        known_words = np.diff(
            corpus.matrix(corpus.look_up(words.vocabulary), len(words.words)).indptr
        )
        return predictions._replace(labels=np.where(known_words, predictions.labels, NO_LABEL))

    def _combine(self, scores: Floats) -> Predictions:
        """The label is chosen as if all classes were equally common, so that rare ones count.

        Its probability is the real one, with the classes' shares taken into account.
        """
        evidence = self.combiner.scores(scores.astype(np.float64))
        labels = evidence.argmax(axis=1)
        probabilities = softmax(evidence + np.log(self.shares), axis=1)
        return Predictions(labels, probabilities[np.arange(len(labels)), labels])

    def state(self) -> State:
        """All but the embedding, which is a model of its own."""
        state = {"classes": self.classes, "shares": self.shares, "members": list(self.members)}
        for name, model in (self.members | {"combiner": self.combiner}).items():
            state |= nest(name, model._asdict())
            if name in MEMBERS and MEMBERS[name].feature_type:
                state |= nest(f"features/{name}", self.features[name].state())
        return state

    @classmethod
    def from_state(cls, state: State, embedding: Projection | None) -> Self:
        features: dict[str, Features] = {}
        for name in state["members"]:
            kind = MEMBERS[name].feature_type
            restored = kind(**unnest(f"features/{name}", state)) if kind else embedding
            assert restored is not None
            features[name] = restored
        members = {name: Linear(**unnest(name, state)) for name in features}
        return cls(
            state["classes"],
            state["shares"],
            features,
            members,
            Linear(**unnest("combiner", state)),
        )


def _matrix(features: Features, corpus: Corpus) -> Any:
    parts = [features.features(part) for part in corpus.parts(_TEXTS_AT_ONCE)]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def _fit_folds(
    learn: Callable[[Any, Integers], Linear], matrix: Any, labels: Integers, folds: Integers
) -> list[Linear]:
    outside = (np.flatnonzero(folds[: matrix.shape[0]] != fold) for fold in range(FOLDS))
    return [learn(matrix[rows], labels[rows]) for rows in outside]


def _out_of_fold(fits: Sequence[Linear], matrix: Any, folds: Integers) -> Floats:
    scores = np.empty((len(folds), len(fits[0].intercepts)), np.float32)
    for fold, fit in enumerate(fits):
        rows = np.flatnonzero(folds == fold)
        scores[rows] = fit.scores(matrix[rows])
    return scores
