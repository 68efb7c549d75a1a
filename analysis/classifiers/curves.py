"""Learning curves: balanced accuracy on the rows learned from, and on others."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers.features.words import Words
from analysis.classifiers.inputs import Comments, Embeddings, Training
from analysis.classifiers.learners import Lesson, ridge
from analysis.classifiers.sampling import assign_folds, fair_order
from analysis.classifiers.scores import balanced_accuracy
from analysis.classifiers.stack import Stack

_POINTS = 6
_FEWEST_LABELS, _FEWEST_A_CLASS, _FEWEST_WORDS = 30, 3, 10
_FEWEST_VALIDATION_ROWS = 20


class Point(NamedTuple):
    varied: str
    size: int
    train: float
    validation: float


def learning_curves(
    training: Training, validation: Comments, labels: Integers, embeddings: Embeddings
) -> list[Point]:
    """`labels` are those of `validation`. If they are few, a fifth of `training` stands in."""
    if np.sum(labels >= 0) < _FEWEST_VALIDATION_ROWS:
        is_held = assign_folds(training.labels, training.groups, 5) == 0
        held = training.take(np.flatnonzero(is_held))
        training, validation, labels = training.take(np.flatnonzero(~is_held)), *_asked(held)
    return [
        *_by_labels(training, validation, labels, embeddings),
        *_by_features(training, validation, labels),
    ]


def _by_labels(
    training: Training, validation: Comments, labels: Integers, embeddings: Embeddings
) -> Iterator[Point]:
    """Each sample holds the one before it, and a few of every class."""
    rows = np.flatnonzero(training.labels >= 0)
    first = rows[fair_order(training.labels[rows])[: _FEWEST_A_CLASS * len(training.classes)]]
    order = np.append(first, np.random.default_rng(0).permutation(np.setdiff1d(rows, first)))
    for size in _sizes(max(_FEWEST_LABELS, len(first)), len(order)):
        hidden = training.labels.copy()
        hidden[order[size:]] = -1
        sample = replace(training, labels=hidden)
        if not sample.comments.shape:  # Only threads need their other comments.
            sample = sample.take(np.setdiff1d(np.arange(len(hidden)), order[size:]))
        stack = Stack.fit(sample, embeddings).stack
        scores = (
            balanced_accuracy(truth, stack.predict(comments).labels)
            for comments, truth in (_asked(sample), (validation, labels))
        )
        yield Point("labels", size, *scores)


def _by_features(training: Training, validation: Comments, labels: Integers) -> Iterator[Point]:
    """The bag of words, with only the commonest words."""
    training = training.take(np.flatnonzero(training.labels >= 0))
    every = Words.fit(training.comments.texts, Embeddings())
    for size in _sizes(_FEWEST_WORDS, len(every.words)):
        words = Words(every.idf[:size], every.words[:size])
        matrix, weights = words.matrix(training.comments.texts), np.ones(len(training.labels))
        model = ridge(Lesson(matrix, training.labels, weights, len(training.classes)))
        scores = (
            balanced_accuracy(truth, model.scores(its).argmax(axis=1))
            for its, truth in ((matrix, training.labels), (words.matrix(validation.texts), labels))
        )
        yield Point("features", size, *scores)


def _asked(training: Training) -> tuple[Comments, Integers]:
    return training.comments, training.labels


def _sizes(smallest: int, largest: int) -> list[int]:
    return sorted({round(size) for size in np.geomspace(min(smallest, largest), largest, _POINTS)})
