"""The features of the neural members. PyTorch is imported only when they need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from analysis.arrays import Floats, Integers, State
from analysis.classifiers.features.base import Features
from analysis.classifiers.inputs import Embeddings
from analysis.embeddings.encoder import Encoded, Encoder, passage
from analysis.text.corpus import Corpus, numbered
from analysis.text.tokens import is_word

# Networks are slow to train, so they share fewer folds than the linear members have.
NETWORK_FOLDS = 3
_MAX_WORDS, _MAX_WORDS_A_TEXT = 30_000, 200
# `cnn` and `lstm` may each take this share of the time that fine-tuning may.
_SHARE_OF_A_SMALL_NETWORK = 0.25


@dataclass(frozen=True)
class Sequences:
    """Serves as a network's matrix: it has rows of token numbers, and builds the network."""

    rows: Sequence[Sequence[int]]
    build: Callable[[int], Any]  # It takes the number of classes.
    seconds: float  # Training on one fold may take this long.

    def __getitem__(self, places: Integers) -> "Sequences":
        return replace(self, rows=[self.rows[place] for place in places.tolist()])


@dataclass(frozen=True)
class _OfEncoder(Features):
    """The encoder is a model of its own, so it is no part of the state."""

    encoder: Encoder

    def knows_part_of(self, spellings: list[str]) -> Any:
        return np.fromiter(map(is_word, spellings), bool, len(spellings))

    def state(self) -> State:
        return {name: value for name, value in super().state().items() if name != "encoder"}

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        assert embeddings.encoder
        return cls(embeddings.encoder, **state)


@dataclass(frozen=True)
class SentenceVectors(_OfEncoder):
    centre: Floats

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        if (encoder := embeddings.encoder) is None:
            return None
        return cls(encoder, _vectors(encoder, corpus).mean(axis=0, dtype=np.float32))

    def transform(self, corpus: Corpus) -> Floats:
        centred = _vectors(self.encoder, corpus) - self.centre
        unit: Floats = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
        return unit


def _vectors(encoder: Encoder, corpus: Corpus) -> Floats:
    return corpus.vectors if isinstance(corpus, Encoded) else encoder.encode(corpus.lines())[1]


@dataclass(frozen=True)
class Passages(_OfEncoder):
    seconds: float

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        encoder, seconds = embeddings.encoder, embeddings.tuning_seconds / NETWORK_FOLDS
        return cls(encoder, seconds) if encoder and seconds else None

    def transform(self, corpus: Corpus) -> Sequences:
        transformer = self.encoder.transformer
        rows = transformer.tokens(list(map(passage, corpus.lines())))
        return Sequences(rows, transformer.with_head, self.seconds)


@dataclass(frozen=True)
class _WordSequences(Features):
    words: list[str]
    vectors: Floats  # Training starts from these. The first stands for all other words.
    seconds: float
    network: ClassVar[str]

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self | None:
        if not (embeddings.tuning_seconds and embeddings.words and embeddings.words[0]):
            return None
        words, vectors = (each[:_MAX_WORDS] for each in embeddings.words)
        vectors = np.pad(np.asarray(vectors, np.float16), [(1, 0), (0, 0)])
        seconds = embeddings.tuning_seconds * _SHARE_OF_A_SMALL_NETWORK / NETWORK_FOLDS
        return cls(list(words), vectors, seconds)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def transform(self, corpus: Corpus) -> Sequences:
        from analysis.neural import networks

        numbers = (corpus.look_up(self._vocabulary) + 1).tolist()
        rows = [numbers[a:b][:_MAX_WORDS_A_TEXT] or [0] for a, b in pairwise(corpus.bounds)]
        return Sequences(rows, partial(getattr(networks, self.network), self.vectors), self.seconds)


class ForConvolution(_WordSequences):
    network = "Convolution"


class ForLstm(_WordSequences):
    network = "Lstm"
