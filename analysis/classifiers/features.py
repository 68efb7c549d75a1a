"""TF-IDF of words and of character n-grams."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers, State
from analysis.text.corpus import Corpus, numbered, numbers_in, ones_at

MAX_WORDS = 300_000
MAX_WORD_PAIRS = 500_000
MAX_CHARACTER_GRAMS = 200_000
_GRAM_LENGTHS = range(2, 6)
# A longer token is a link, a key or a held-down letter.
_LONGEST_SPELLED_OUT = 30
_TEXTS_AT_ONCE = 20_000
_TOKENS_REMEMBERED = 200_000


@dataclass(frozen=True)
class _TfIdf:
    idf: Floats

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        raise NotImplementedError

    def _with_idf(self, corpus: Corpus) -> Self:
        texts_with = np.zeros(len(self.idf))
        for part in corpus.parts(_TEXTS_AT_ONCE):
            texts_with += np.bincount(self._counts(part).indices, minlength=len(self.idf))
        return replace(self, idf=np.log((1 + len(corpus)) / (1 + texts_with), dtype=np.float32) + 1)

    def features(self, corpus: Corpus) -> sparse.csr_array:
        matrix = self._counts(corpus)
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        squares = sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        matrix.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(matrix.indptr))
        return matrix

    def state(self) -> State:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True)
class Words(_TfIdf):
    """Lower-case tokens. Even one that was seen only once tells something."""

    words: list[str]

    @classmethod
    def fit(cls, corpus: Corpus) -> Self:
        words = [word for word, _ in Counter(corpus.term_counts()).most_common(MAX_WORDS)]
        return cls(np.ones(len(words)), words)._with_idf(corpus)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        return _summed(corpus.matrix(corpus.look_up(self.vocabulary), len(self.words)))


@dataclass(frozen=True)
class WordPairs(_TfIdf):
    """Words, and neighbouring words, that were seen at least twice."""

    words: list[str]
    pairs: Integers  # Sorted; each is first word * number of words + second word.

    @classmethod
    def fit(cls, corpus: Corpus) -> Self:
        common = Counter(corpus.term_counts()).most_common(MAX_WORDS)
        words = [word for word, times in common if times > 1] or [common[0][0]]
        codes = _pair_codes(corpus, corpus.look_up(numbered(words)), len(words))
        pairs, times = np.unique(codes[codes >= 0], return_counts=True)
        kept = np.argsort(-times, kind="stable")[: min(MAX_WORD_PAIRS, np.sum(times > 1))]
        return cls(np.ones(len(words) + len(kept)), words, np.sort(pairs[kept]))._with_idf(corpus)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        words = corpus.look_up(self._vocabulary)
        # Each distinct pair is searched for once, in order.
        codes, which = np.unique(_pair_codes(corpus, words, len(self.words)), return_inverse=True)
        places = np.searchsorted(self.pairs, codes)
        is_known = np.append(self.pairs, -2)[places] == codes
        pairs = np.where(is_known, len(self.words) + places, -1)[which]
        return _summed(corpus.matrix(words, len(self.idf)) + corpus.matrix(pairs, len(self.idf)))


@dataclass(frozen=True)
class Characters(_TfIdf):
    """Runs of two to five characters within a token, with their case."""

    grams: list[str]

    @classmethod
    def fit(cls, corpus: Corpus) -> Self:
        times: Counter[str] = Counter()
        for spelling, n in zip(corpus.spellings, np.bincount(corpus.tokens).tolist(), strict=True):
            for gram in _grams(spelling):
                times[gram] += n
        grams = [gram for gram, n in times.most_common(MAX_CHARACTER_GRAMS) if n > 1] or [""]
        return cls(np.ones(len(grams)), grams)._with_idf(corpus)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.grams)

    def knows_part_of(self, token: str) -> bool:
        """Whether five of its characters in a row are known, as in a typo or a compound."""
        return any(len(gram) == 5 and gram in self._vocabulary for gram in _grams(token))

    def _counts(self, corpus: Corpus) -> sparse.csr_array:
        # A token's n-grams depend on the token alone, so each distinct one is cut up only once.
        numbers = list(map(self._gram_numbers, corpus.spellings))
        columns = np.frombuffer(b"".join(numbers), np.int32)
        bounds = np.cumsum([0, *map(len, numbers)]) // columns.itemsize
        by_spelling = ones_at(columns, bounds, len(self.grams))
        return corpus.matrix(corpus.tokens, len(corpus.spellings)) @ by_spelling

    @cached_property
    def _gram_numbers(self) -> Callable[[str], bytes]:
        vocabulary = self._vocabulary
        return lru_cache(_TOKENS_REMEMBERED)(
            lambda token: numbers_in(vocabulary, _grams(token)).tobytes()
        )


def _summed(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sum_duplicates()
    return matrix


def _pair_codes(corpus: Corpus, words: Integers, width: int) -> Integers:
    """For each token, the pair that it starts, or -1."""
    following = np.append(words[1:], np.int32(-1))[: len(words)]
    following[corpus.bounds[1:][np.diff(corpus.bounds) > 0] - 1] = -1
    return np.where((words >= 0) & (following >= 0), words.astype(np.int64) * width + following, -1)


def _grams(token: str) -> list[str]:
    # The letters of a pseudonym are noise.
    padded = " @ " if token[0] == "@" else f" {token[:_LONGEST_SPELLED_OUT]} "
    return [padded[i : i + n] for n in _GRAM_LENGTHS for i in range(len(padded) - n + 1)]
