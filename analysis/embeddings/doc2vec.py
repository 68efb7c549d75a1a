"""gensim's PV-DBOW, trained a night at a time.

gensim cannot extend a Doc2Vec model's vocabulary, so each night builds a fresh model from the word
counts so far and copies the known words' output weights into it. The vectors that training makes
for each document are thrown away, which keeps the model from growing with the corpus.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec

from analysis.arrays import Floats, State
from analysis.embeddings.projection import Projection

DIMENSIONS = 256
MAX_VOCABULARY = 200_000
# Words too rare for the vocabulary are counted on, so that they can enter it later.
MAX_COUNTED_WORDS = 500_000
GENSIM_SETTINGS = {"dm": 0, "negative": 5, "sample": 1e-4, "alpha": 0.1, "min_alpha": 0.001}


@dataclass(frozen=True)
class Learned:
    """What one night hands to the next. The first `len(weights)` words are the vocabulary."""

    words: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    weights: Floats = field(default_factory=lambda: np.zeros((0, DIMENSIONS), np.float32))

    def state(self) -> State:
        return vars(self)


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
        files = []
        for number, (new, replayed) in enumerate(shards):
            lines = [line.lower() for line in (*new, *replayed)]
            for line in lines[: len(new)]:
                counts.update(line.split())
            path = Path(folder, str(number))
            path.write_text("".join(f"{lines[i]}\n" for i in rng.permutation(len(lines))), "utf-8")
            files.append((path, len(lines), sum(line.count(" ") + 1 for line in lines)))

        vocabulary = _vocabulary(learned.words[: len(learned.weights)], counts)
        if len(vocabulary) < 2:
            return None
        model = Doc2Vec(
            vector_size=DIMENSIONS,
            min_count=1,
            sorted_vocab=0,
            workers=workers,
            seed=seed,
            **GENSIM_SETTINGS,
        )
        model.build_vocab_from_freq({word: counts[word] for word in vocabulary})
        model.syn1neg[: len(learned.weights)] = learned.weights
        for path, documents, words in files:
            model.dv.index_to_key = list(range(documents))
            model.dv.vectors = (rng.random((documents, DIMENSIONS), np.float32) - 0.5) / DIMENSIONS
            model.train(
                corpus_file=str(path),
                total_examples=documents,
                total_words=words,
                epochs=epochs_for(counts.total()),
                start_alpha=GENSIM_SETTINGS["alpha"],
                end_alpha=GENSIM_SETTINGS["min_alpha"],
            )
            advance(documents)

    rare = (word for word, _ in counts.most_common(MAX_COUNTED_WORDS) if word not in model.wv)
    words_counted = [*vocabulary, *rare]
    return Learned(words_counted, [counts[word] for word in words_counted], model.syn1neg), project(
        model
    )


def epochs_for(corpus_words: int) -> int:
    """Ten for a million words. A large corpus repeats itself enough to need only two."""
    return int(np.clip(round(10 * (1e6 / corpus_words) ** 0.5), 2, 20))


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
