"""Vectors from token lists: the closed form against `infer_vector`, with one model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gensim.models import Doc2Vec
from threadpoolctl import threadpool_limits

from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.corpus import Corpus
from benchmarks import harness, quality
from flows.embed.flow import BATCH_ROWS
from flows.runtime.pool import cores
from flows.runtime.training_plan import SHARD_ROWS


def as_gensim(learned: Learned) -> Doc2Vec:
    model = Doc2Vec(min_count=1, sorted_vocab=0, **doc2vec.SETTINGS)
    model.build_vocab_from_freq(
        dict(zip(learned.words[: learned.known], learned.counts, strict=False))
    )
    model.syn1neg[:] = learned.weights["output"]
    model.alpha = doc2vec.ALPHA
    return model


def main() -> None:
    train, test = quality.split_texts(harness.read_rows(harness.data_file(__doc__)))
    count = -(-len(train) // SHARD_ROWS)
    trained = doc2vec.update(
        Learned(), [([t.line for t in train[i::count]], []) for i in range(count)], cores()
    )
    assert trained
    learned, projection = trained
    train = quality.capped(train, 15_000)
    tokens = [text.line.lower().split() for text in (*train, *test)]

    batches = [tokens[start : start + BATCH_ROWS] for start in range(0, len(tokens), BATCH_ROWS)]
    model = as_gensim(learned)
    ways: dict[str, Callable[[list[list[str]]], Any]] = {
        "infer_vector": lambda batch: [model.infer_vector(text, epochs=10) for text in batch],
        "belowline, for classifiers": lambda batch: projection.features(Corpus.of(batch)),
        "belowline, rotated for storing": lambda batch: projection.vectors(Corpus.of(batch)),
    }
    rows: list[tuple[str, float, float, float]] = []
    for name, way in ways.items():
        # Each way scales by a process for each core, so each is timed on one.
        with threadpool_limits(1):
            parts, seconds = harness.timed(partial(list[Any], map(way, batches)))
        known, unseen = np.split(np.vstack(parts), [len(train)])
        accuracy = quality.outlet_accuracy(train, known, test, unseen)
        rows.append(
            (name, len(tokens) / seconds, accuracy, quality.same_thread_share(test, unseen))
        )
    harness.report(
        f"{len(tokens):,} texts",
        ["", "texts a second", "times as fast", "outlet accuracy", "same-thread neighbours"],
        *((name, round(rate), rate / rows[0][1], *scores) for name, rate, *scores in rows),
    )


if __name__ == "__main__":
    main()
