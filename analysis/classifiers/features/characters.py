"""TF-IDF of the character n-grams within tokens.

It is 13 to 20 times as fast as `TfidfVectorizer` in `benchmarks.learners`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.classifiers.features import base
from analysis.classifiers.features.base import CodeIndex, Features, Product
from analysis.classifiers.inputs import Embeddings, Flags
from analysis.text.corpus import Corpus, ones_at

MAX_GRAMS = 200_000
_SHORTEST, _LONGEST = 2, 5
# A longer token is a link, a key or a held-down letter.
_LONGEST_SPELLED_OUT = 30


@dataclass(frozen=True)
class CharacterTfIdf(Features):
    """Counts n-grams of two to five characters, with their case.

    Term frequencies and lengths are computed token by token, which keeps the matrix a `Product`.
    """

    idf: Floats
    grams: Integers

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        codes, bounds = _gram_codes(corpus.spellings)
        texts_with = np.bincount(_token_counts(corpus).indices, minlength=len(corpus.spellings))
        is_gram = codes != 0
        grams, which = np.unique(codes[is_gram], return_inverse=True)
        uses = np.repeat(texts_with, np.diff(bounds))[np.nonzero(is_gram)[0]]
        times = np.bincount(which, uses)
        kept = CodeIndex.of_commonest(grams[times > 1], times[times > 1], MAX_GRAMS).codes
        if not len(kept):
            return None
        # This many texts would hold an n-gram if its occurrences fell at random.
        texts = -len(corpus) * np.expm1(-times[np.searchsorted(grams, kept)] / len(corpus))
        return cls(base.idf(texts, len(corpus)), kept)

    @cached_property
    def _index(self) -> CodeIndex:
        return CodeIndex(self.grams)

    def transform(self, corpus: Corpus) -> Product:
        codes, bounds = _gram_codes(corpus.spellings)
        grams = ones_at(self._index.numbers(codes.ravel()), bounds * codes.shape[1], len(self.idf))
        squared_lengths = grams @ self.idf**2
        grams.data = self.idf[grams.indices]
        return Product(base.unit_rows(_token_counts(corpus), squared_lengths), grams)

    def knows_part_of(self, spellings: list[str]) -> Flags:
        """One known 5-gram is enough, as in a typo or a compound."""
        codes, bounds = _gram_codes(spellings)
        known = ones_at(self._index.numbers(codes[:, -1].copy()), bounds, len(self.idf))
        return np.asarray(np.diff(known.indptr) > 0)


def _token_counts(corpus: Corpus) -> sparse.csr_array:
    return base.sublinear_tf(corpus.matrix(corpus.tokens, len(corpus.spellings)))


def _gram_codes(spellings: list[str]) -> tuple[Integers, Integers]:
    """Returns a hash for each start and length, or 0 past a token's end, and the tokens' bounds."""
    # The letters of a pseudonym are noise.
    padded = [" @ " if each[0] == "@" else f" {each[:_LONGEST_SPELLED_OUT]} " for each in spellings]
    lengths = np.fromiter(map(len, padded), int, len(padded))
    bounds = np.append(0, np.cumsum(lengths))
    joined = ("".join(padded) + " " * _LONGEST).encode("utf-32-le", "replace")
    characters = np.frombuffer(joined, "<u4").astype(np.uint64)
    room = np.repeat(bounds[1:], lengths) - np.arange(bounds[-1])
    codes = np.empty((len(room), _LONGEST - _SHORTEST + 1), np.uint64)
    running = np.ones(len(room), np.uint64)
    for length in range(1, _LONGEST + 1):
        running *= base.HASH_MULTIPLIER
        running += characters[length - 1 :][: len(room)]
        if length >= _SHORTEST:
            codes[:, length - _SHORTEST] = running * (room >= length)
    return codes, bounds
