"""Which comments would teach a classifier most."""

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.classifiers.features.characters import Characters
from analysis.classifiers.features.words import Words
from analysis.classifiers.inputs import Embeddings
from analysis.classifiers.learners import Lesson, ridge
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

_SHORTLIST = 1500
# How far being like a comment that is already picked counts against one.
_REPULSION = 4.0
_RARE = 0.5


class Picker:
    """Its linear models refit in a moment, so the order can follow each handful of labels."""

    def __init__(self, texts: Corpus, doc2vec: Projection | None) -> None:
        kinds = (kind.fit(texts, Embeddings()) for kind in (Words, Characters))
        self._matrices = [features.matrix(texts) for features in kinds if features]
        self._matrices += [doc2vec.features(texts)] if doc2vec else []
        self._words: sparse.csr_array = self._matrices[0]

    def rank(self, labels: Integers, class_count: int, count: int) -> Integers:
        """Rows whose label is -1, the most useful first, and unlike each other."""
        open_rows = np.flatnonzero(labels < 0)
        worth = self._worth(labels, class_count)[open_rows]
        best = np.argsort(-worth, kind="stable")[:_SHORTLIST]
        rows, worth = open_rows[best], worth[best]
        likeness = (self._words[rows] @ self._words[rows].T).toarray()
        nearest, order = np.zeros(len(rows)), []
        for _ in range(min(count, len(rows))):
            order.append(pick := int(np.argmax(worth - _REPULSION * nearest)))
            worth[pick], nearest = -np.inf, np.maximum(nearest, likeness[pick])
        return rows[order]

    def _worth(self, labels: Integers, class_count: int) -> Floats:
        """How likely a row is of the class with the fewest labels, or else how doubtful."""
        known = np.flatnonzero(labels >= 0)
        sizes = np.bincount(labels[known], minlength=class_count)
        if np.count_nonzero(sizes) < 2:
            return np.random.default_rng(len(known)).random(len(labels))
        rarest = np.argmin(np.where(sizes > 0, sizes, len(labels)))
        is_rarest, weights = (labels[known] == rarest) * 1, np.ones(len(known))
        scores = np.zeros(len(labels))
        for matrix in self._matrices:
            scores += ridge(Lesson(matrix[known], is_rarest, weights, 2)).scores(matrix)[:, 1]
        scores /= max(scores.std(), 1e-9)
        # Of a class that is not rare, the clearest examples would teach nothing.
        is_rare = sizes[rarest] < _RARE * sizes.max()
        return scores if is_rare else -np.abs(scores)
