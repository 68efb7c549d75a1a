"""The texts that topics are found in, and which of their words can carry one."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import regex
import stopwordsiso
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.text.corpus import Corpus, numbered, ones_at

FEWEST_USES = 5
# A word in a larger share of texts, like "hotel" in reviews of hotels, tells no topics apart.
_LARGEST_SHARE = 0.45
_LETTERS = regex.compile(r"#?\p{L}[\p{L}\p{M}\p{N}*]+")
# Pairs that every word is credited with, as if it fell at random. They quiet rare words.
_PRIOR_PAIRS = 10
_CLUMPS_LIKE_A_SUBJECT = 5.0


@dataclass(frozen=True)
class Sample:
    words: list[str]  # The commonest come first.
    tokens: Integers  # Places in `words`, or -1.
    bounds: Integers

    @classmethod
    def of(
        cls, texts: Corpus, threads: Integers, languages: Collection[str], dropped: Collection[str]
    ) -> Self:
        uses = texts.term_counts()
        terms = [t for t in uses if uses[t] >= FEWEST_USES and _LETTERS.fullmatch(t)]
        terms.sort(key=lambda term: (-uses[term], term))
        presence = present(texts.look_up(numbered(terms)), texts.bounds, len(terms))
        listed = stopwordsiso.stopwords(list(languages))
        is_listed = np.array([term in listed for term in terms], bool)
        clumping = _clumping(presence, threads)
        is_everywhere = presence.sum(axis=0) > _LARGEST_SHARE * len(texts)
        # The lists are long, and hold words like "computer" that some collections are about.
        is_empty = is_everywhere | (is_listed & (clumping < _CLUMPS_LIKE_A_SUBJECT))
        kept = [n for n in np.flatnonzero(~is_empty).tolist() if terms[n] not in dropped]
        words = [terms[n] for n in kept]
        return cls(words, texts.look_up(numbered(words)), texts.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def presence(self) -> sparse.csr_array:
        """Says which text has which word."""
        return present(self.tokens, self.bounds, len(self.words))

    @cached_property
    def texts_with(self) -> Integers:
        return np.bincount(self.presence.indices, minlength=len(self.words))


def present(tokens: Integers, bounds: Integers, width: int) -> sparse.csr_array:
    matrix = ones_at(tokens, bounds, width)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _clumping(presence: sparse.csr_array, threads: Integers) -> Floats:
    """Says how much likelier than by chance two texts with a word are in one thread."""
    thread_of_text = np.unique(threads, return_inverse=True)[1]
    counts = ones_at(thread_of_text, np.arange(len(threads) + 1), len(threads)).T @ presence
    uses, sizes = counts.sum(axis=0, dtype=float), counts.sum(axis=1, dtype=float)
    chance = (sizes @ sizes - np.sum(presence.sum(axis=1, dtype=float) ** 2)) / max(
        sizes.sum(), 1
    ) ** 2
    pairs = (counts**2).sum(axis=0, dtype=float) - uses
    clumping: Floats = (pairs + _PRIOR_PAIRS) / (uses**2 * chance + _PRIOR_PAIRS)
    return clumping
