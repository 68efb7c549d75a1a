"""Many texts as numbers, so that each model looks a word up once and not at each occurrence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, pairwise, repeat
from typing import Self

import numpy as np
from scipy import sparse

from analysis.arrays import Integers


@dataclass(frozen=True)
class Corpus:
    spellings: list[str]  # These are the distinct tokens.
    tokens: Integers  # All texts' tokens in a row, as places in `spellings`.
    bounds: Integers  # Text i is tokens[bounds[i] : bounds[i + 1]].

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]]) -> Self:
        places: defaultdict[str, int] = defaultdict(count().__next__)
        lengths = [0]

        def measured(text: Sequence[str]) -> Sequence[str]:
            lengths.append(len(text))
            return text

        every_token = chain.from_iterable(map(measured, texts))
        tokens = np.fromiter(map(places.__getitem__, every_token), np.int32)
        return cls(list(places), tokens, np.cumsum(lengths))

    @classmethod
    def of_lines(cls, token_lines: Iterable[str]) -> Self:
        return cls.of(map(str.split, token_lines))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def terms(self) -> list[str]:
        """Returns each spelling in lower case."""
        return list(map(str.lower, self.spellings))

    def lines(self) -> list[str]:
        tokens = list(map(self.spellings.__getitem__, self.tokens.tolist()))
        return [" ".join(tokens[start:end]) for start, end in pairwise(self.bounds.tolist())]

    def part(self, start: int, stop: int) -> "Corpus":
        bounds = self.bounds[start : stop + 1]
        if len(bounds) == len(self.bounds):
            return self
        return self.with_tokens(self.tokens[bounds[0] : bounds[-1]], bounds - bounds[0])

    def take(self, rows: Integers) -> "Corpus":
        starts = self.bounds[rows]
        lengths = self.bounds[rows + 1] - starts
        bounds = np.append(0, np.cumsum(lengths))
        places = np.repeat((starts - bounds[:-1]).astype(np.int32), lengths)
        places += np.arange(len(places), dtype=np.int32)
        return self.with_tokens(self.tokens[places], bounds)

    def with_tokens(self, tokens: Integers, bounds: Integers) -> "Corpus":
        """Returns other texts of the same spellings. Those that they do not use are dropped."""
        is_used = np.zeros(len(self.spellings), bool)
        is_used[tokens] = True
        spellings = [self.spellings[place] for place in np.flatnonzero(is_used).tolist()]
        return Corpus(spellings, (np.cumsum(is_used, dtype=np.int32) - 1)[tokens], bounds)

    def parts(self, size: int) -> Iterator["Corpus"]:
        return (self.part(start, start + size) for start in range(0, len(self), size))

    def term_counts(self) -> dict[str, int]:
        counts: defaultdict[str, int] = defaultdict(int)
        for term, times in zip(self.terms, np.bincount(self.tokens).tolist(), strict=True):
            counts[term] += times
        return counts

    def look_up(self, vocabulary: Mapping[str, int]) -> Integers:
        """Returns each token's number in a lower-case vocabulary, or -1."""
        return numbers_in(vocabulary, self.terms)[self.tokens]

    def matrix(self, columns: Integers, width: int) -> sparse.csr_array:
        """Returns a row for each text, given a column for each token."""
        return ones_at(columns, self.bounds, width)


def ones_at(columns: Integers, bounds: Integers, width: int) -> sparse.csr_array:
    """Row i has a 1 in each of columns[bounds[i] : bounds[i + 1]] that is not -1.

    Repeats stay separate entries, in their order. Products add them up.
    """
    unknown = np.flatnonzero(columns < 0)
    starts = (bounds - np.searchsorted(unknown, bounds)).astype(np.int32)
    entries = (
        np.ones(starts[-1], np.float32),
        columns[columns >= 0].astype(np.int32, copy=False),
        starts,
    )
    return sparse.csr_array(entries, shape=(len(bounds) - 1, width))


def numbered(words: Sequence[str]) -> dict[str, int]:
    return dict(zip(words, range(len(words)), strict=True))


def numbers_in(vocabulary: Mapping[str, int], words: Sequence[str]) -> Integers:
    return np.fromiter(map(vocabulary.get, words, repeat(-1)), np.int32, len(words))
