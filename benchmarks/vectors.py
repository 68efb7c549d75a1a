"""Vectors from token lists: the closed form against `infer_vector`, with one model."""

import numpy as np
from gensim.models import Doc2Vec

from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.corpus import Corpus
from benchmarks import harness, quality, recipe
from flows.batches.pool import cores
from flows.embed import BATCH_ROWS
from flows.learning import SHARD_ROWS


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

    starts = range(0, len(tokens), BATCH_ROWS)
    ours, our_seconds = harness.timed(
        lambda: np.vstack(
            [projection.vectors(Corpus.of(tokens[i : i + BATCH_ROWS])) for i in starts]
        )
    )
    model = as_gensim(learned)
    theirs, their_seconds = harness.timed(lambda: recipe.infer(model, tokens, epochs=10))
    harness.report(
        f"{len(tokens):,} texts",
        ["", "texts a second", "times as fast", "outlet accuracy", "same-thread neighbours"],
        *(
            (
                name,
                round(len(tokens) / seconds),
                their_seconds / seconds,
                quality.outlet_accuracy(train, vectors[: len(train)], test, vectors[len(train) :]),
                quality.same_thread_share(test, vectors[len(train) :]),
            )
            for name, vectors, seconds in [
                ("infer_vector", theirs, their_seconds),
                ("belowline", ours, our_seconds),
            ]
        ),
    )


if __name__ == "__main__":
    main()
