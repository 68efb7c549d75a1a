"""A classifier: linear members, whose out-of-fold scores a logistic regression combines."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.features import Characters, Words
from analysis.classifiers.members import KINDS, MEMBERS, Features, Linear, linear
from analysis.classifiers.sampling import FOLDS, assign_folds
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

MAX_ROWS = max(kind.max_rows for kind in KINDS.values())
_MAX_COMBINER_ROWS = 60_000
_TEXTS_AT_ONCE = 10_000
# Memory goes by tokens, so texts that are longer than this on average lower the caps on rows.
_TOKENS_A_ROW = 75
_ROWS_HOWEVER_LONG = 5000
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
        """Also returns each row's out-of-fold prediction. Rows must be in `fair_order`."""
        folds = assign_folds(labels, threads)
        kinds = [kind for kind in KINDS if KINDS[kind].feature_type or embedding]
        features: dict[str, Features] = {}
        members: dict[str, Linear] = {}
        out_of_fold = []
        # The heavy parts release Python's lock. More threads would cost too much memory.
        with ThreadPoolExecutor(2) as pool:
            fit = partial(_fit_kind, corpus, labels, folds, embedding)
            for kind, (fitted, its_members, its_scores) in zip(
                kinds, pool.map(fit, kinds), strict=True
            ):
                features[kind] = fitted
                members |= its_members
                out_of_fold += list(its_scores)
                advance(1)

        scores = np.hstack(out_of_fold)
        first = labels[:_MAX_COMBINER_ROWS]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            combiner = linear(
                LogisticRegression(class_weight="balanced"), scores[: len(first)], first
            )
        shares = np.array(list(class_sizes.values())) / sum(class_sizes.values())
        stack = cls(list(class_sizes), shares, features, members, combiner)
        advance(1)
        return stack, stack._combine(scores)

    def member_scores(self, corpus: Corpus) -> dict[str, Floats]:
        matrices = {kind: features.features(corpus) for kind, features in self.features.items()}
        return {
            name: each.scores(matrices[MEMBERS[name].kind]) for name, each in self.members.items()
        }

    def predict(self, corpus: Corpus, scores: dict[str, Floats] | None = None) -> Predictions:
        """A text with nothing familiar in it gets no label, rather than a plausible guess."""
        predictions = self._combine(
            np.hstack(list((scores or self.member_scores(corpus)).values()))
        )
        words, characters = self.features["words"], self.features["characters"]
        assert isinstance(words, Words) and isinstance(characters, Characters)
        is_familiar = [
            term in words.vocabulary or characters.knows_part_of(spelling)
            for term, spelling in zip(corpus.terms, corpus.spellings, strict=True)
        ]
        familiar = corpus.matrix(corpus.tokens, len(is_familiar)) @ np.array(is_familiar, bool)
        return predictions._replace(labels=np.where(familiar, predictions.labels, NO_LABEL))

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
        for kind, features in self.features.items():
            if KINDS[kind].feature_type:
                state |= nest(f"features/{kind}", features.state())
        return state

    @classmethod
    def from_state(cls, state: State, embedding: Projection | None) -> Self:
        members = {name: Linear(**unnest(name, state)) for name in state["members"]}
        features: dict[str, Features] = {}
        for kind in dict.fromkeys(MEMBERS[name].kind for name in members):
            feature_type = KINDS[kind].feature_type
            restored = (
                feature_type(**unnest(f"features/{kind}", state)) if feature_type else embedding
            )
            assert restored is not None
            features[kind] = restored
        combiner = Linear(**unnest("combiner", state))
        return cls(state["classes"], state["shares"], features, members, combiner)


def _fit_kind(
    corpus: Corpus, labels: Integers, folds: Integers, embedding: Projection | None, kind: str
) -> tuple[Features, dict[str, Linear], Floats]:
    """One kind of features, its members, and their out-of-fold scores for the whole corpus."""
    feature_type, max_rows = KINDS[kind]
    rows_that_fit = int(np.searchsorted(corpus.bounds, max_rows * _TOKENS_A_ROW))
    size = min(len(corpus), max_rows, max(rows_that_fit, _ROWS_HOWEVER_LONG))
    sample = corpus.part(0, size)
    features = feature_type.fit(sample) if feature_type else embedding
    assert features is not None
    names = [name for name, member in MEMBERS.items() if member.kind == kind]
    parts = [features.features(part) for part in sample.parts(_TEXTS_AT_ONCE)]
    matrix = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    del parts, sample
    fits = []
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds[:size] != fold)
        others = matrix[rows]
        fits.append([MEMBERS[name].learn(others, labels[rows]) for name in names])
        del others

    scores = np.empty((len(names), len(corpus), labels.max() + 1), np.float32)
    start = 0
    for block in chain(
        [matrix], map(features.features, corpus.part(size, len(corpus)).parts(_TEXTS_AT_ONCE))
    ):
        for fold, its_fits in enumerate(fits):
            rows = np.flatnonzero(folds[start : start + block.shape[0]] == fold)
            scores[:, start + rows] = [fit.scores(block[rows]) for fit in its_fits]
        start += block.shape[0]
    return features, {name: MEMBERS[name].learn(matrix, labels[:size]) for name in names}, scores
