"""Learning curves of balanced accuracy, on the training rows and on validation rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics import recall_score

from analysis.arrays import Integers
from analysis.classifiers.features.words import WordTfIdf
from analysis.classifiers.inputs import Comments, Embeddings, TrainingSet
from analysis.classifiers.learners import Ridge
from analysis.classifiers.sampling import assign_folds, class_interleaved_order
from analysis.classifiers.stacking import fit_stack

_POINTS = 6
_FEWEST_LABELS, _FEWEST_A_CLASS, _FEWEST_WORDS = 30, 3, 10
_FEWEST_VALIDATION_ROWS = 20


class Point(NamedTuple):
    varied: str
    size: int
    train: float
    validation: float


def learning_curves(
    training: TrainingSet, validation: Comments, labels: Integers, embeddings: Embeddings
) -> list[Point]:
    """`labels` are those of `validation`. If they are few, a fifth of `training` stands in."""
    if np.sum(labels >= 0) < _FEWEST_VALIDATION_ROWS:
        is_held_out = assign_folds(training.labels, training.groups, 5) == 0
        held_out = training.take(np.flatnonzero(is_held_out))
        validation, labels = held_out.comments, held_out.labels
        training = training.take(np.flatnonzero(~is_held_out))
    return [
        *_by_labels(training, validation, labels, embeddings),
        *_by_features(training, validation, labels),
    ]


def _by_labels(
    training: TrainingSet, validation: Comments, labels: Integers, embeddings: Embeddings
) -> Iterator[Point]:
    """Each sample contains the one before it, and a few labels of every class."""
    rows = np.flatnonzero(training.labels >= 0)
    interleaved = rows[class_interleaved_order(training.labels[rows])]
    first = interleaved[: _FEWEST_A_CLASS * len(training.classes)]
    order = np.append(first, np.random.default_rng(0).permutation(np.setdiff1d(rows, first)))
    for size in _sizes(max(_FEWEST_LABELS, len(first)), len(order)):
        sample = replace(training, labels=training.labels.copy())
        sample.labels[order[size:]] = -1
        if not sample.comments.structure:  # Only threads need their other comments.
            sample = sample.take(np.setdiff1d(np.arange(len(sample.labels)), order[size:]))
        stack = fit_stack(sample, embeddings)
        on_train = _balanced_accuracy(sample.labels, stack.predict(sample.comments))
        yield Point("labels", size, on_train, _balanced_accuracy(labels, stack.predict(validation)))


def _by_features(training: TrainingSet, validation: Comments, labels: Integers) -> Iterator[Point]:
    """Fits the bag of words with only the commonest words."""
    training = training.take(np.flatnonzero(training.labels >= 0))
    all_words = WordTfIdf.fit(training.comments.texts, Embeddings())
    for size in _sizes(_FEWEST_WORDS, len(all_words.words)):
        words = WordTfIdf(all_words.idf[:size], all_words.words[:size])
        matrix = words.transform(training.comments.texts)
        ridge = Ridge(len(training.classes)).fit(matrix, training.labels)
        on_train = _balanced_accuracy(training.labels, ridge.predict(matrix))
        predicted = ridge.predict(words.transform(validation.texts))
        yield Point("features", size, on_train, _balanced_accuracy(labels, predicted))


def _balanced_accuracy(truth: Integers, predicted: Integers) -> float:
    """Leaves out the rows whose truth is -1."""
    classes = np.unique(truth[truth >= 0])
    return float(recall_score(truth, predicted, labels=classes, average="macro"))


def _sizes(smallest: int, largest: int) -> list[int]:
    return sorted({round(size) for size in np.geomspace(min(smallest, largest), largest, _POINTS)})
