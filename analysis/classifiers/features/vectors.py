"""Features from the project's embeddings, which have also learned from unlabelled comments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from analysis.arrays import Floats, State
from analysis.classifiers.features.base import Features, Product, sublinear_tf, unit_rows
from analysis.classifiers.inputs import Embeddings
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus, numbered, numbers_in

MAX_WORD_VECTORS = 50_000
# A word of this rank counts half as much as a rare one.
_HALF_WEIGHT_RANK = 100


@dataclass(frozen=True)
class Doc2VecVectors(Features):
    projection: Projection

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        return None if embeddings.doc2vec is None else cls(embeddings.doc2vec)

    def transform(self, corpus: Corpus) -> Floats:
        return self.projection.features(corpus)

    def state(self) -> State:
        """The embedding is stored as a model of its own."""
        return {}

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        if embeddings.doc2vec is None:
            raise ValueError("This classifier needs the Doc2Vec version that it was fitted on.")
        return cls(embeddings.doc2vec)


@dataclass(frozen=True)
class MeanWordVectors(Features):
    """Averages a text's word vectors, with less weight for common words."""

    words: list[str]
    vectors: Floats

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        if embeddings.words is None or not embeddings.words[0]:
            return None
        words, vectors = (each[:MAX_WORD_VECTORS] for each in embeddings.words)
        ranks = np.arange(1, len(words) + 1)[:, None]
        weighted = np.asarray(vectors) * (ranks / (ranks + _HALF_WEIGHT_RANK))
        return cls(list(words), weighted.astype(np.float16))

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def _vectors(self) -> Floats:
        return self.vectors.astype(np.float32)

    def transform(self, corpus: Corpus) -> Product:
        rows = numbers_in(self._vocabulary, corpus.terms)
        used, columns = np.unique(np.append(rows, -1), return_inverse=True)
        vectors = self._vectors[used[1:]]
        counts = sublinear_tf(corpus.matrix((columns - 1)[corpus.tokens], len(vectors)))
        return Product(unit_rows(counts, np.einsum("ij,ij->i", vectors, vectors)), vectors)
