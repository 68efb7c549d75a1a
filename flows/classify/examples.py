"""The rows that a classifier learns from, and those that it is measured on."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Comments, Population, TrainingSet
from analysis.classifiers.members import KINDS
from analysis.classifiers.sampling import class_interleaved_order
from db.queries import answers
from db.queries.answers import Answers
from flows.classify import inputs
from flows.classify.spec import ClassifierSpec

_MAX_ROWS = max(kind.max_rows for kind in KINDS.values())
_MAX_THREAD_ROWS = 120_000
MAX_HELD_OUT_ROWS = 50_000
_MAX_OUT_OF_FOLD_ROWS = 100_000
_MAX_NEURAL_HELD_OUT_ROWS = 20_000
_UNLABELLED_ROWS = 20_000


class Examples(NamedTuple):
    """`rows` says where in `comments` each of the answers belongs. The others are context."""

    known: Answers
    comments: Comments
    rows: Integers
    ids: Integers  # Of `comments`.


class TrainingData(NamedTuple):
    examples: Examples
    training: TrainingSet
    splits: list[str]  # Those that it was taken from.
    # The random labels in those splits, and the row that has each one's text, or -1.
    random: Answers
    random_rows: Integers

    @property
    def holds_none_out(self) -> bool:
        return "test" in self.splits


def training(
    connection: Connection,
    question: ClassifierSpec,
    sizes: Counter[str],
    classes: list[str],
    encoder_id: int | None,
) -> TrainingData:
    name, splits = question.name, answers.teaching_splits(connection, question.name)
    every = answers.teaching(connection, name, classes, splits)
    counts: Floats
    if question.sees_threads:
        examples = _whole_threads(connection, every, _MAX_THREAD_ROWS, only_training=True)
        random, counts = examples.known, np.ones(len(examples.ids))
    else:
        examples, counts = _texts(connection, question, every, splits)
        random = every if question.is_derived else answers.random(connection, name, classes, splits)
    random = _sample(random, _MAX_OUT_OF_FOLD_ROWS)
    known, comments, rows, ids = examples
    keys = (each.ids if question.is_derived else each.text_keys for each in (known, random))
    row_of = dict(zip(next(keys).tolist(), rows.tolist(), strict=True))
    random_rows = np.array([row_of.get(key, -1) for key in next(keys).tolist()], int)

    labels, groups = (
        np.full(len(ids), -1),
        comments.structure.threads if comments.structure else -ids,
    )
    is_rule = np.zeros(len(ids), bool)
    labels[rows], groups[rows], is_rule[rows] = known.labels, known.threads, known.is_rule
    weights = np.bincount(random_rows + 1, random.weights, len(ids) + 1)[1:].astype(float)
    shares = np.array([sizes[label] for label in classes]) / len(every.ids)
    found = TrainingSet(
        inputs.encoded(connection, comments, ids, encoder_id),
        classes,
        labels,
        groups,
        is_rule,
        shares if every.weights.all() else None,
        None if name == "outlet" else Population(counts, weights),
    )
    return TrainingData(examples, found, splits, random, random_rows)


def _texts(
    connection: Connection, question: ClassifierSpec, every: Answers, splits: list[str]
) -> tuple[Examples, Floats]:
    """Labelled texts and some without a label, with how many comments each stands for."""
    order = class_interleaved_order(every.labels)
    # Under a cap, people's labels come before those of rules.
    kept = np.sort(np.argsort(every.is_rule[order], kind="stable")[:_MAX_ROWS])
    known, others, counts = every.at(order[kept]), every.ids[:0], np.zeros(0)
    if not question.is_derived:
        others, of_others = answers.unanswered(connection, question.name, splits, _UNLABELLED_ROWS)
        before, after = (np.bincount(each.labels)[known.labels] for each in (every, known))
        copies = answers.copies(connection, known.text_keys, splits)
        counts = np.append(copies * before / after, of_others)
    ids = np.concatenate([known.ids, others])
    comments = inputs.by_id(connection, ids, question.sees_titles)
    return Examples(known, comments, np.arange(len(known.ids)), ids), counts


def _sample(known: Answers, most: int) -> Answers:
    return known.at(np.sort(np.random.default_rng(0).permutation(len(known.ids))[:most]))


def held_out(
    connection: Connection,
    question: ClassifierSpec,
    split: str,
    classes: list[str],
    encoder_id: int | None,
) -> Examples:
    known = answers.held_out(connection, question.name, classes, split)
    most = _MAX_NEURAL_HELD_OUT_ROWS if question.neural else MAX_HELD_OUT_ROWS
    if question.sees_threads:
        found = _whole_threads(connection, known, most // 2, only_training=False)
    else:
        known = _sample(known, most)
        comments = inputs.by_id(connection, known.ids, question.sees_titles)
        found = Examples(known, comments, np.arange(len(known.ids)), known.ids)
    return found._replace(
        comments=inputs.encoded(connection, found.comments, found.ids, encoder_id)
    )


def _whole_threads(
    connection: Connection, known: Answers, max_rows: int, only_training: bool
) -> Examples:
    threads, sizes = np.unique(known.threads, return_counts=True)
    order = np.random.default_rng(0).permutation(len(threads))
    taken = threads[order[np.cumsum(sizes[order]) - sizes[order] < max_rows]]
    ids, comments = inputs.by_thread(connection, taken.tolist(), only_training)
    _, rows, answered = np.intersect1d(ids, known.ids, return_indices=True)
    return Examples(known.at(answered), comments, rows, ids)
