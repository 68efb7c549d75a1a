"""gensim's PV-DBOW, trained a night at a time.

gensim cannot extend a Doc2Vec model's vocabulary, so each night builds a fresh model from the word
counts so far and copies the known words' output weights into it. The vectors that training makes
for each document are thrown away, which keeps the model from growing with the corpus.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gensim.models import Doc2Vec
from numpy.random import Generator

from analysis.arrays import Floats, State
from analysis.embeddings.projection import Projection

DIMENSIONS = 256
MAX_VOCABULARY = 200_000
# Words too rare for the vocabulary are counted on, so that they can enter it later.
MAX_COUNTED_WORDS = 500_000
GENSIM_SETTINGS = {
    "dm": 0,
    "vector_size": DIMENSIONS,
    "negative": 5,
    "sample": 1e-4,
    "alpha": 0.1,
    "min_alpha": 0.001,
}
_MAX_NIGHTLY_EPOCHS = 5


@dataclass(frozen=True)
class Learned:
    """What one night hands to the next. The first `len(weights)` words are the vocabulary."""

    words: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    weights: Floats = field(default_factory=lambda: np.zeros((0, DIMENSIONS), np.float32))

    def state(self) -> State:
        return vars(self)


class _Shard(NamedTuple):
    path: Path
    documents: int
    words: int


def update(
    learned: Learned,
    shards: Iterable[tuple[Sequence[str], Sequence[str]]],
    workers: int,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[Learned, Projection] | None:
    """Learns from shards of token lines: new ones, and old ones that are replayed beside them.

    A shard is all that is in memory at once. None if no word is frequent enough yet.
    """
    counts = Counter(dict(zip(learned.words, learned.counts, strict=True)))
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory(prefix="belowline-") as folder:
        written = [
            _write(Path(folder, str(number)), new, replayed, counts, rng)
            for number, (new, replayed) in enumerate(shards)
        ]
        vocabulary = _vocabulary(learned.words[: len(learned.weights)], counts)
        if len(vocabulary) < 2:
            return None
        model = Doc2Vec(min_count=1, sorted_vocab=0, workers=workers, seed=seed, **GENSIM_SETTINGS)
        model.build_vocab_from_freq({word: counts[word] for word in vocabulary})
        model.syn1neg[: len(learned.weights)] = learned.weights
        epochs = epochs_for(sum(shard.words for shard in written))
        for shard in written:
            _train(model, shard, min(epochs, _MAX_NIGHTLY_EPOCHS) if learned.words else epochs, rng)
            advance(shard.documents)
    _settle(model, learned)

    rare = (word for word, _ in counts.most_common(MAX_COUNTED_WORDS) if word not in model.wv)
    counted = [*vocabulary, *rare]
    return Learned(counted, [counts[word] for word in counted], model.syn1neg), project(model)


def _write(
    path: Path, new: Sequence[str], replayed: Sequence[str], counts: Counter[str], rng: Generator
) -> _Shard:
    """Training from a file is the one path on which gensim leaves Python's lock alone."""
    lines = [line.lower() for line in (*new, *replayed)]
    counts.update(chain.from_iterable(map(str.split, lines[: len(new)])))
    path.write_text("".join(f"{lines[i]}\n" for i in rng.permutation(len(lines))), "utf-8")
    return _Shard(path, len(lines), sum(line.count(" ") + 1 for line in lines))


def _train(model: Doc2Vec, shard: _Shard, epochs: int, rng: Generator) -> None:
    model.dv.index_to_key = list(range(shard.documents))
    model.dv.vectors = (rng.random((shard.documents, DIMENSIONS), np.float32) - 0.5) / DIMENSIONS
    model.train(
        corpus_file=str(shard.path),
        total_examples=shard.documents,
        total_words=shard.words,
        epochs=epochs,
        start_alpha=GENSIM_SETTINGS["alpha"],
        end_alpha=GENSIM_SETTINGS["min_alpha"],
    )


def _settle(model: Doc2Vec, before: Learned) -> None:
    """A known word keeps only as much of its move as the night adds to what is known about it.

    The rest is mostly noise, which would make stored vectors drift four times as fast.
    """
    known = len(before.weights)
    counts = model.wv.expandos["count"][:known]
    kept = np.sqrt(np.minimum(1, 2 * (counts - before.counts[:known]) / counts), dtype=np.float32)
    model.syn1neg[:known] = before.weights + kept[:, None] * (
        model.syn1neg[:known] - before.weights
    )


def epochs_for(words: int) -> int:
    """Ten for a million words. A large corpus repeats itself enough to need only two."""
    return int(np.clip(round(10 * (1e6 / words) ** 0.5), 2, 20))


def _vocabulary(known: list[str], counts: Counter[str]) -> list[str]:
    """Known words keep their places for good. New ones follow, the commonest first."""
    min_count = 2 if counts.total() < 100_000 else 5
    is_known = set(known)
    new = (word for word, n in counts.most_common() if n >= min_count and word not in is_known)
    return [*known, *new][:MAX_VOCABULARY]


def project(model: Doc2Vec) -> Projection:
    counts = model.wv.expandos["count"].astype(np.float64)
    keep_chances = model.wv.expandos["sample_int"] / 2**32
    signal, noise = counts * keep_chances, counts**model.ns_exponent
    return Projection.fit(
        list(model.wv.index_to_key),
        model.syn1neg,
        keep_chances,
        signal / signal.sum(),
        noise / noise.sum() * model.negative,
    )
