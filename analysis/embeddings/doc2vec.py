"""Trains gensim's PV-DBOW a night at a time.

The vectors that training makes for each text are thrown away, so the model does not grow with the
corpus. `Projection` makes the vectors that are used.
"""

from collections.abc import Callable, Iterable

import numpy as np
from gensim.models import Doc2Vec

from analysis.embeddings.nights import Learned, Lines, prepare
from analysis.embeddings.projection import Projection

DIMENSIONS = 256
MAX_VOCABULARY = 200_000
ALPHA, MIN_ALPHA = 0.1, 0.001
SETTINGS = {"dm": 0, "vector_size": DIMENSIONS, "negative": 5, "sample": 1e-4}


def update(
    before: Learned,
    shards: Iterable[Lines],
    workers: int,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[Learned, Projection] | None:
    """Trains on the shards. It returns None if no word is frequent enough yet."""
    rng = np.random.default_rng(seed)
    with prepare(before, shards, MAX_VOCABULARY, seed) as night:
        if len(night.vocabulary) < 2:
            return None
        model = Doc2Vec(workers=workers, seed=seed, alpha=ALPHA, min_alpha=MIN_ALPHA, **SETTINGS)
        night.build_vocabulary(model)
        night.restore("output", model.syn1neg)
        for shard in night.shards:
            model.dv.index_to_key = list(range(shard.texts))
            model.dv.vectors = (
                rng.random((shard.texts, DIMENSIONS), np.float32) - 0.5
            ) / DIMENSIONS
            model.train(
                corpus_file=str(shard.path),
                total_examples=shard.texts,
                total_words=shard.words,
                epochs=night.epochs,
            )
            advance(shard.texts)
    night.settle("output", model.syn1neg)
    return night.learned(output=model.syn1neg), project(model)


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
