"""The base class of features, and the sparse arithmetic that the kinds share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers, State, fields_of
from analysis.classifiers.inputs import Embeddings
from analysis.text.corpus import Corpus

# This is a NumPy array, a sparse array or a `Product`, with a row for each text.
Matrix = Any
# Multiplying by this odd constant spreads numbers over the high bits.
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 22


@dataclass(frozen=True)
class Features:
    """A subclass's fields are what is stored, so they must be arrays or JSON."""

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        """Returns None if the texts or the embeddings lack what these features need."""
        raise NotImplementedError

    def transform(self, corpus: Corpus) -> Matrix:
        raise NotImplementedError

    def knows_part_of(self, spellings: list[str]) -> Any:
        """Says for each token outside the vocabulary whether it still gives features."""
        return np.zeros(len(spellings), bool)

    def state(self) -> State:
        return fields_of(self)

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        return cls(**state)


@dataclass(frozen=True)
class Product:
    """Stands for `left @ right`, of shapes (texts, tokens) and (tokens, features).

    What depends on the token alone is then computed once, and not at each occurrence.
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
        """This is exact only where a text's tokens share no feature."""
        return Product(self.left**power, self.right**power)


@dataclass(frozen=True)
class CodeIndex:
    """Maps 64-bit codes to column numbers through a hash table, a whole array at a time."""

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
        """An unknown code gets -1."""
        numbers = self._table[_slots(codes)]
        if len(self.codes):
            numbers[self.codes[numbers] != codes] = -1
        return numbers


def _slots(codes: Integers) -> Integers:
    slots = codes.view(np.uint64) * HASH_MULTIPLIER
    slots >>= np.uint64(64 - _SLOT_BITS)
    return slots.view(np.int64)


def sublinear_tf(counts: sparse.csr_array) -> sparse.csr_array:
    """Merges repeats within a row, and replaces each count by 1 + log(count), in place."""
    counts.sum_duplicates()
    np.log(counts.data, out=counts.data)
    counts.data += 1
    return counts


def idf(texts_with: Any, texts: int) -> Floats:
    weights: Floats = np.log((1 + texts) / (1 + texts_with), dtype=np.float32) + 1
    return weights


def unit_rows(counts: sparse.csr_array, squared_lengths: Floats) -> sparse.csr_array:
    """Normalises rows in place, given the squared length of the vector behind each column."""
    squares = sparse.csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape)
    lengths = np.sqrt(np.maximum(squares @ squared_lengths, 1e-12))
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts
