"""Picks the comments whose labels would teach a classifier most (active learning)."""

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.classifiers.features.characters import CharacterTfIdf
from analysis.classifiers.features.words import WordTfIdf
from analysis.classifiers.inputs import Embeddings
from analysis.classifiers.linear import balanced_targets, fit_ridge
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

_SHORTLIST = 1500
# Similarity to a comment that is already picked counts this much against a comment.
_SIMILARITY_PENALTY = 4.0
# A class is rare if it has under this share of the labels of the largest.
_RARE = 0.5


class Picker:
    """Its linear models refit in a moment, so the order can follow each handful of labels."""

    def __init__(self, texts: Corpus, doc2vec: Projection | None) -> None:
        kinds = (kind.fit(texts, Embeddings()) for kind in (WordTfIdf, CharacterTfIdf))
        self._matrices = [features.transform(texts) for features in kinds if features]
        self._matrices += [doc2vec.features(texts)] if doc2vec else []
        self._words: sparse.csr_array = self._matrices[0]

    def rank(self, labels: Integers, class_count: int, count: int) -> Integers:
        """Returns rows whose label is -1 and that are unlike each other, the most useful first."""
        open_rows = np.flatnonzero(labels < 0)
        utility = self._utility(labels, class_count)[open_rows]
        best = np.argsort(-utility, kind="stable")[:_SHORTLIST]
        rows, utility = open_rows[best], utility[best]
        similarity = (self._words[rows] @ self._words[rows].T).toarray()
        nearest, order = np.zeros(len(rows)), []
        for _ in range(min(count, len(rows))):
            order.append(pick := int(np.argmax(utility - _SIMILARITY_PENALTY * nearest)))
            utility[pick], nearest = -np.inf, np.maximum(nearest, similarity[pick])
        return rows[order]

    def _utility(self, labels: Integers, class_count: int) -> Floats:
        """Scores how likely a row is of the rarest class or, if none is rare, how doubtful."""
        known = np.flatnonzero(labels >= 0)
        sizes = np.bincount(labels[known], minlength=class_count)
        if np.count_nonzero(sizes) < 2:
            return np.random.default_rng(len(known)).random(len(labels))
        rarest = np.argmin(np.where(sizes > 0, sizes, len(labels)))
        targets = balanced_targets((labels[known] == rarest) * 1, 2, np.ones(len(known)))
        scores = np.zeros(len(labels))
        for matrix in self._matrices:
            scores += fit_ridge(matrix[known], targets).scores(matrix)[:, 1]
        scores /= max(scores.std(), 1e-9)
        # Of a class that is not rare, the clearest examples would teach nothing.
        is_rare = sizes[rarest] < _RARE * sizes.max()
        return scores if is_rare else -np.abs(scores)
