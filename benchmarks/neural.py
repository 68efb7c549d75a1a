"""Measures what the sentence encoder adds to 100 labels, and its speed beside its library's."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

from analysis.classifiers.inputs import Comments, Embeddings, TrainingSet
from analysis.classifiers.stacking import fit_stack
from analysis.embeddings import doc2vec, fasttext
from analysis.embeddings.encoder import Encoded, Encoder, passage
from analysis.embeddings.nights import Learned
from analysis.neural.transformer import fetch
from analysis.text.cleaning import readable
from analysis.text.corpus import Corpus
from benchmarks import harness
from flows.project.classifier_settings import Neural

LABELS, DRAWS = 100, 10
_TIMED = 2000

Labelled = dict[str, dict[str, Any]]  # This maps each token line to its labels.


def distinct(rows: list[dict[str, Any]], split: str) -> Labelled:
    cleaned = ((readable(row["text"], str), row) for row in rows if row["split"] == split)
    return {c.tokens: row.get("labels") or {"label": row["label"]} for c, row in cleaned if c}


def few_labels(train: Labelled, test: Labelled, encoder: Encoder) -> Iterator[tuple[Any, ...]]:
    """The other training comments have no label, as in a project that has just begun."""
    pool, asked = (
        Comments(Encoded.with_vectors(Corpus.of_lines(lines), encoder.encode(lines)[1]))
        for lines in (train, test)
    )
    texts, words = (
        doc2vec.update(Learned(), [(list(train), [])], workers=2),
        fasttext.update(Learned(), [(list(train), [])], workers=2),
    )
    assert texts and words
    default = Embeddings(texts[1], (words[1].words, words[1].vectors))
    everyone = np.arange(len(train))
    for name in next(iter(train.values())):
        classes, truth = np.unique([given[name] for given in train.values()], return_inverse=True)
        answers = [given[name] == classes[1] for given in test.values()]
        scores = np.empty((DRAWS, 2))
        for draw, side in np.ndindex(scores.shape):
            labels = np.where(np.random.default_rng(draw).permutation(everyone) < LABELS, truth, -1)
            training = TrainingSet(pool, list(map(str, classes)), labels, everyone, everyone < 0)
            stack = fit_stack(training, default._replace(encoder=encoder if side else None)).model_
            scores[draw, side] = roc_auc_score(answers, stack.predict(asked).probabilities[:, 1])
        yield name, *scores.mean(axis=0).tolist()


def speed(train: Labelled, encoder: Encoder) -> Iterator[tuple[Any, ...]]:
    """Both get the same texts. The score is of ridge on half of the embeddings, on the others."""
    lines = np.random.default_rng(0).permutation(list(train))[:_TIMED].tolist()
    labels, half = [next(iter(train[line].values())) for line in lines], len(lines) // 2
    texts, rival = list(map(passage, lines)), SentenceTransformer(Neural().encoder)
    rival.encode(texts[:50])
    for side, encode in {
        "sentence-transformers": lambda: rival.encode(texts),
        "belowline": lambda: encoder.encode(lines)[0],
    }.items():
        vectors, seconds = harness.timed(encode)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        ridge = RidgeClassifier().fit(vectors[:half], labels[:half])
        score = roc_auc_score(labels[half:], ridge.decision_function(vectors[half:]))
        yield side, round(len(lines) / seconds), float(score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="with two-class labels and `split`")
    paths, files = parser.parse_args().files, fetch(Neural().encoder)
    encoder = Encoder(lambda: files)
    for path in paths:
        rows = harness.read_rows(path)
        train = distinct(rows, "train")
        test = {line: given for line, given in distinct(rows, "test").items() if line not in train}
        title = f"{path.name}: ROC AUC with {LABELS} labels"
        harness.report(
            title, ["classifier", "default", "neural"], *few_labels(train, test, encoder)
        )
        harness.report("Encoding", ["", "comments a second", "ROC AUC"], *speed(train, encoder))


if __name__ == "__main__":
    main()
