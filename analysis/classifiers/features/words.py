"""TF-IDF of words, of word pairs and of lemmas.

Unlike `TfidfVectorizer`, these take the token numbers that all kinds share, and score without
scikit-learn. Even with the numbering, they are 1.6 to 3.7 times as fast in `benchmarks.learners`.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.classifiers.features.base import CodeIndex, Features, idf, sublinear_tf, unit_rows
from analysis.classifiers.inputs import Embeddings
from analysis.text.corpus import Corpus, numbered, ones_at

MAX_WORDS = 300_000
MAX_WORD_PAIRS = 500_000
_TEXTS_THAT_SET_THE_IDF = 50_000
_TOKENS_THAT_TELL_THE_LANGUAGE = 5000


@dataclass(frozen=True)
class _TfIdf(Features):
    idf: Floats
    words: list[str]

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        raise NotImplementedError

    def _with_idf(self, corpus: Corpus) -> Self:
        sample = corpus.part(0, _TEXTS_THAT_SET_THE_IDF)
        counts = sublinear_tf(self._counts(sample))
        texts_with = np.bincount(counts.indices, minlength=len(self.idf))
        return replace(self, idf=idf(texts_with, len(sample)))

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        matrix = unit_rows(sublinear_tf(self._counts(corpus)), self.idf**2)
        matrix.data *= self.idf[matrix.indices]
        return matrix


@dataclass(frozen=True)
class WordTfIdf(_TfIdf):
    """Counts lower-case tokens, also those seen only once. The commonest comes first."""

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self:
        words = commonest_words(corpus)
        return cls(np.ones(len(words)), words)._with_idf(corpus)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        return corpus.matrix(corpus.look_up(self.vocabulary), len(self.words))


@dataclass(frozen=True)
class WordPairTfIdf(_TfIdf):
    """Counts the words and the pairs of adjacent words that were seen at least twice."""

    pairs: Integers

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self:
        words = commonest_words(corpus, fewest_times=2)
        codes = _pair_codes(corpus, corpus.look_up(numbered(words)))
        codes, times = np.unique(codes[codes >= 0], return_counts=True)
        pairs = CodeIndex.of_commonest(codes[times > 1], times[times > 1], MAX_WORD_PAIRS).codes
        return cls(np.ones(len(words) + len(pairs)), words, pairs)._with_idf(corpus)

    @cached_property
    def _index(self) -> CodeIndex:
        return CodeIndex(self.pairs)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        words = corpus.look_up(self.vocabulary)
        pairs = self._index.numbers(_pair_codes(corpus, words))
        pairs[pairs >= 0] += len(self.words)
        return ones_at(np.column_stack([words, pairs]).ravel(), corpus.bounds * 2, len(self.idf))


@dataclass(frozen=True)
class LemmaTfIdf(_TfIdf):
    """Counts lemmas in the main language. They are stored, so scoring needs no dictionary."""

    lemmas: Integers  # This has the number of each word's lemma.

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        import eldc
        import simplemma

        eldc.init()
        sample = corpus.tokens[:_TOKENS_THAT_TELL_THE_LANGUAGE].tolist()
        guess = eldc.detect_details(" ".join(corpus.terms[token] for token in sample))
        if not guess.reliable:
            return None
        words = commonest_words(corpus)
        try:
            forms = [simplemma.lemmatize(word or " ", guess.language).lower() for word in words]
        except ValueError:  # It has no dictionary for this language.
            return None
        numbers = numbered(list(dict.fromkeys(forms)))
        lemmas = np.array([numbers[form] for form in forms], np.int32)
        return cls(np.ones(len(numbers)), words, lemmas)._with_idf(corpus)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        lemmas = np.append(self.lemmas, np.int32(-1))
        return corpus.matrix(lemmas[corpus.look_up(self.vocabulary)], len(self.idf))


def commonest_words(corpus: Corpus, fewest_times: int = 1) -> list[str]:
    """The list is never empty, because a matrix needs a column."""
    common = Counter(corpus.term_counts()).most_common(MAX_WORDS)
    return [word for word, times in common if times >= fewest_times] or [""]


def _pair_codes(corpus: Corpus, words: Integers) -> Integers:
    """Returns for each token the code of the pair that it starts, or -1."""
    following = np.append(words[1:], np.int32(-1))[: len(words)]
    following[corpus.bounds[1:][np.diff(corpus.bounds) > 0] - 1] = -1
    codes = words.astype(np.int64) * MAX_WORDS + following
    codes[(words < 0) | (following < 0)] = -1
    return codes
