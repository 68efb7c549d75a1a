"""The parts of a classifier that are belowline's own, each beside scikit-learn's nearest.

Times are CPU seconds on one core, and the best of three. Every figure comes from training
comments: parts are fitted on four folds, and measured on the fifth.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

from analysis.arrays import Integers
from analysis.classifiers import learners
from analysis.classifiers.blending import BlendSample
from analysis.classifiers.cross_fitting import FoldModels
from analysis.classifiers.inputs import Comments, Embeddings, TrainingSet
from analysis.classifiers.members import MEMBERS
from analysis.classifiers.sampling import assign_folds
from analysis.classifiers.scores import score
from analysis.classifiers.trees import Trees
from analysis.text.cleaning import readable
from analysis.text.corpus import Corpus
from benchmarks import harness

_MOST_ROWS, _FEW_LABELS, _RESAMPLES = 10_000, 200, 400
_TOKENS = {"tokenizer": str.split, "token_pattern": None}
_VECTORIZERS: dict[str, dict[str, Any]] = {
    "words": _TOKENS,
    "word_pairs": _TOKENS | {"ngram_range": (1, 2), "min_df": 2},
    "characters": {"analyzer": "char_wb", "ngram_range": (2, 5), "min_df": 2, "lowercase": False},
}
Row = tuple[Any, ...]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    seconds = []
    for _ in range(3):
        start, result = time.process_time(), work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def compared(
    part: str, *sides: Callable[[], Any], measure: Callable[[Any], float] | None = None
) -> Row:
    (ours, our_seconds), (theirs, their_seconds) = map(timed, sides)
    quality = (float(measure(ours)), float(measure(theirs))) if measure else (None, None)
    return part, our_seconds, their_seconds, their_seconds / our_seconds, *quality


def of_members(kind: str, lines: list[str], labels: Integers, is_held_out: Any) -> Iterator[Row]:
    """Each side's learners get that side's features. The measure is balanced accuracy."""
    train, validation = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    ours = learners.FeatureTransformer(kind).fit([lines[row] for row in train])
    theirs = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **_VECTORIZERS[kind])
    theirs.fit(lines[row] for row in train)
    yield compared(f"TF-IDF of {kind}", *(partial(t.transform, lines) for t in (ours, theirs)))

    def predictions(learner: Any, matrix: Any) -> Callable[[], Any]:
        fitted_on, asked = matrix[train], matrix[validation]
        return lambda: learner.fit(fitted_on, labels[train]).predict(asked)

    rivals = {
        "ridge": (learners.Ridge(), RidgeClassifier(2.0, class_weight="balanced", tol=0.02)),
        "naive Bayes": (learners.NaiveBayes(), MultinomialNB(alpha=0.1, fit_prior=False)),
    }
    for name, (own, rival) in rivals.items():
        yield compared(
            f"{name} on {kind}",
            predictions(own, ours.transform(lines)),
            predictions(rival, theirs.transform(lines)),
            measure=partial(metrics.balanced_accuracy_score, labels[validation]),
        )


def of_blending(training: TrainingSet, validation: TrainingSet) -> Iterator[Row]:
    """Both sides blend the same out-of-fold scores. The measure is log loss."""
    folds, rows = assign_folds(training.labels, training.groups, 5), np.arange(len(training.labels))
    fitted = FoldModels(training, folds, Embeddings()).fit(list(MEMBERS))
    models = fitted.mean()
    scores, asked = (
        fitted.out_of_fold(list(models.members), rows),
        models.scores(validation.comments),
    )
    sample, rival = BlendSample.of(training, folds), LogisticRegression(max_iter=1000)
    yield compared(
        f"blend of {len(rows):,} labels",
        lambda: softmax(sample.fit(scores).logits(asked), axis=1),
        lambda: rival.fit(np.hstack(list(scores)), training.labels).predict_proba(
            np.hstack(list(asked))
        ),
        measure=partial(metrics.log_loss, validation.labels),
    )
    if len(rows) > _FEW_LABELS:
        booster = HistGradientBoostingClassifier(max_iter=60, max_bins=63, early_stopping=False)
        matrix = np.asfortranarray(np.hstack(list(scores)))
        trees = Trees.of(booster.fit(matrix, training.labels), np.arange(matrix.shape[1]))
        sides = trees.scores, booster.decision_function
        yield compared("scoring with trees", *(partial(side, matrix) for side in sides))


def of_folds_and_scores(training: TrainingSet) -> Iterator[Row]:
    labels, groups, rng = training.labels, training.groups, np.random.default_rng(0)
    yield compared(
        "folds",
        lambda: assign_folds(labels, groups, 5),
        lambda: list(StratifiedGroupKFold(5).split(labels, labels, groups)),
    )
    guesses = rng.permutation(labels)
    resamples = rng.integers(len(labels), size=(_RESAMPLES, len(labels)))
    yield compared(
        "scores with intervals",
        lambda: score(training.classes, labels, guesses, groups),
        lambda: [metrics.precision_recall_fscore_support(labels[r], guesses[r]) for r in resamples],
    )


def compare(path: Path) -> Iterator[Row]:
    rows = [row for row in harness.read_rows(path) if row.get("split", "train") == "train"]
    cleaned = ((readable(row["text"], str), row) for row in rows)
    by_line = {clean.tokens: row for clean, row in cleaned if clean and clean.tokens}
    lines = np.random.default_rng(0).permutation(np.array(list(by_line), object))[:_MOST_ROWS]
    names = [by_line[line].get("label") or by_line[line]["outlet"] for line in lines]
    classes, labels = np.unique(names, return_inverse=True)
    threads = [str(by_line[line].get("thread_id") or line) for line in lines]
    groups, comments = np.unique(threads, return_inverse=True)[1], Comments(Corpus.of_lines(lines))
    everything = TrainingSet(comments, classes.tolist(), labels, groups, labels < 0)
    is_held_out = assign_folds(labels, groups, 5) == 0
    for kind in _VECTORIZERS:
        yield from of_members(kind, lines.tolist(), labels, is_held_out)
    train, validation = np.flatnonzero(~is_held_out), everything.take(np.flatnonzero(is_held_out))
    for size in (_FEW_LABELS, len(train)):
        yield from of_blending(everything.take(train[:size]), validation)
    yield from of_folds_and_scores(everything)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, help="with `label` or `outlet`, as .jsonl.gz"
    )
    columns = ["part", "our s", "their s", "ratio", "our measure", "their measure"]
    with threadpool_limits(1):
        for path in parser.parse_args().files:
            harness.report(path.name, columns, *compare(path))


if __name__ == "__main__":
    main()
