"""What all kinds of features share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers, State, fields_of
from analysis.classifiers.inputs import Embeddings
from analysis.text.corpus import Corpus

# A NumPy array, a sparse array or a `Product`, with a row for each text.
Matrix = Any
# Odd, with its bits well mixed. Multiplying by it spreads numbers over the high bits.
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Features:
    """A kind's fields are its state, so they must be arrays or JSON."""

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        """None where these features cannot be had."""
        raise NotImplementedError

    def matrix(self, corpus: Corpus) -> Matrix:
        raise NotImplementedError

    def knows_part_of(self, spellings: list[str]) -> Any:
        """For each token outside the vocabulary, whether it still tells something."""
        return np.zeros(len(spellings), bool)

    def state(self) -> State:
        return fields_of(self)

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        return cls(**state)


@dataclass(frozen=True)
class Product:
    """`left @ right`, not multiplied out: texts by tokens, and tokens by features.

    What depends on the token alone is then worked out once, and not at each occurrence.
    """

    left: Matrix
    right: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[1]

    @property
    def T(self) -> "Product":
        return Product(self.right.T, self.left.T)

    def __matmul__(self, other: Floats) -> Any:
        return self.left @ (self.right @ other)

    def __getitem__(self, rows: Integers) -> "Product":
        return Product(self.left[rows], self.right)

    def __pow__(self, power: int) -> "Product":
        """Exact only where a text's tokens share no feature."""
        return Product(self.left**power, self.right**power)


@dataclass(frozen=True)
class Codebook:
    """Numbers 64-bit codes, a whole array at a time."""

    codes: Integers

    @classmethod
    def of_commonest(cls, codes: Integers, times: Any, most: int) -> Self:
        """Of two codes that fall into one slot, only the commoner is kept."""
        codes = codes[np.argsort(-times, kind="stable")[:most]]
        _, first = np.unique(_slots(codes), return_index=True)
        return cls(codes[np.sort(first)])

    @cached_property
    def _table(self) -> Integers:
        table = np.full(2**_SLOT_BITS, -1, np.int32)
        table[_slots(self.codes)] = np.arange(len(self.codes))
        return table

    def numbers(self, codes: Integers) -> Integers:
        """-1 for an unknown code."""
        numbers = self._table[_slots(codes)]
        if len(self.codes):
            numbers[self.codes[numbers] != codes] = -1
        return numbers


_SLOT_BITS = 22


def _slots(codes: Integers) -> Integers:
    slots = codes.view(np.uint64) * MIXER
    slots >>= np.uint64(64 - _SLOT_BITS)
    return slots.view(np.int64)


def damped(counts: sparse.csr_array) -> sparse.csr_array:
    """In place: repeats within a row are merged, and count less and less."""
    counts.sum_duplicates()
    np.log(counts.data, out=counts.data)
    counts.data += 1
    return counts


def idf(texts_with: Any, texts: int) -> Floats:
    weights: Floats = np.log((1 + texts) / (1 + texts_with), dtype=np.float32) + 1
    return weights


def unit_rows(counts: sparse.csr_array, squared_lengths: Floats) -> sparse.csr_array:
    """In place, given how long a vector each column stands for."""
    squares = sparse.csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape)
    lengths = np.sqrt(np.maximum(squares @ squared_lengths, 1e-12))
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts
