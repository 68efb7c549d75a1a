"""Trains gensim's FastText a night at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from gensim.models import FastText
from gensim.models.fasttext import ft_hash_bytes
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.embeddings.nights import Learned, Lines, prepare
from analysis.text.corpus import ones_at
from analysis.text.tokens import is_word

DIMENSIONS = 100
MAX_VOCABULARY = 100_000
# The SQL function word_vector cuts unknown words into pieces of this length too.
PIECE_LENGTH = 5
BUCKETS = 100_000
MIN_ALPHA = 0.001
SETTINGS = {
    "vector_size": DIMENSIONS,
    "window": 15,
    "sample": 1e-4,
    "negative": 5,
    "min_n": PIECE_LENGTH,
    "max_n": PIECE_LENGTH,
    "bucket": BUCKETS,
}
_WORDS_THAT_SET_THE_SCALE = 15_000


class WordTable(NamedTuple):
    words: list[str]
    counts: list[int]
    vectors: Floats


def update(
    before: Learned,
    shards: Iterable[Lines],
    workers: int,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[Learned, WordTable, WordTable] | None:
    """Trains, and returns the vectors of words and pieces, or None if words are too few."""
    with prepare(before, shards, MAX_VOCABULARY, seed) as night:
        if sum(map(is_word, night.vocabulary)) < 2:
            return None
        alpha = _first_rate(night.counts.total())
        model = FastText(workers=workers, seed=seed, alpha=alpha, **SETTINGS)
        # gensim would compose every word's vector in a Python loop, after each shard.
        model.wv.adjust_vectors = lambda: setattr(model.wv, "vectors", model.wv.vectors_vocab)
        night.build_vocabulary(model)
        weights = {
            "words": model.wv.vectors_vocab,
            "pieces": model.wv.vectors_ngrams,
            "output": model.syn1neg,
        }
        for name, rows in weights.items():
            night.restore(name, rows)
        # The rate falls over the whole night. Words, unlike texts, are met again in every shard.
        steps = night.shards * night.epochs
        rates = np.linspace(alpha, MIN_ALPHA, len(steps) + 1)
        for step, shard in enumerate(steps):
            model.train(
                corpus_file=str(shard.path),
                total_words=shard.words,
                epochs=1,
                start_alpha=rates[step],
                end_alpha=rates[step + 1],
            )
            advance(shard.texts // night.epochs)

    made_of = piece_matrix(night.vocabulary)
    night.settle("words", weights["words"])
    night.settle("output", weights["output"])
    uses_now, uses_before = night.counts_now() @ made_of, night.counts_before() @ made_of
    night.settle("pieces", weights["pieces"], (uses_now - uses_before) / np.maximum(uses_now, 1))

    # Input vectors lean to a word's spelling, output vectors to its company. Their sum does best.
    vectors = _centred(weights["words"] + made_of @ weights["pieces"]) + _centred(weights["output"])
    whitening = _whitening(vectors[:_WORDS_THAT_SET_THE_SCALE])
    kept = [row for row, word in enumerate(night.vocabulary) if is_word(word)]
    words = [night.vocabulary[row] for row in kept]
    return (
        night.learned(**weights),
        WordTable(words, [night.counts[word] for word in words], unit(vectors[kept] @ whitening)),
        _piece_vectors(words, weights["pieces"] @ whitening),
    )


def pieces_of(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[i : i + PIECE_LENGTH] for i in range(len(marked) - PIECE_LENGTH + 1)]


def piece_matrix(words: Sequence[str]) -> sparse.csr_array:
    """Says which buckets each word's pieces fall into."""
    pieces = list(map(pieces_of, words))
    buckets = _buckets(piece for of_word in pieces for piece in of_word)
    return ones_at(buckets, np.cumsum([0, *map(len, pieces)]), BUCKETS)


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def _buckets(pieces: Iterable[str]) -> Integers:
    return np.fromiter((ft_hash_bytes(piece.encode()) % BUCKETS for piece in pieces), np.int32)


def _centred(vectors: Floats) -> Floats:
    """All trained vectors share one large direction, which says nothing about any of them."""
    vectors = unit(vectors)
    return unit(vectors - vectors[:_WORDS_THAT_SET_THE_SCALE].mean(axis=0))


def _whitening(vectors: Floats) -> Floats:
    """Returns a map that weakens the strongest directions, so that the finer ones count."""
    variances, directions = np.linalg.eigh(vectors.T @ vectors)
    relative = np.maximum(variances / variances[-1], 0.01)
    whitening: Floats = directions * relative**-0.2
    return whitening


def _first_rate(words: int) -> float:
    """The rate is 0.1 up to a million words, and half that from sixteen million on."""
    return float(np.clip(0.1 * (1e6 / words) ** 0.25, 0.05, 0.1))


def _piece_vectors(words: list[str], by_bucket: Floats) -> WordTable:
    """Keys them by piece, so that one which no known word has gets no vector by accident."""
    uses = Counter(piece for word in words for piece in pieces_of(word))
    vectors = by_bucket[_buckets(uses)]
    return WordTable(
        list(uses), list(uses.values()), vectors - vectors.sum(axis=0) / max(len(uses), 1)
    )
