"""The rows that a classifier learns from, and those that it is measured on. They never meet."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Integers
from analysis.classifiers import stack
from analysis.classifiers.inputs import Comments, Training
from analysis.classifiers.sampling import fair_order
from db.queries import answers
from db.queries.answers import Answers
from flows.batches import inputs
from flows.classifying.questions import Question

MAX_HELD_OUT_ROWS = 50_000
_MAX_NEURAL_HELD_OUT_ROWS = 20_000
_UNLABELLED_ROWS = 20_000


class Examples(NamedTuple):
    """`rows` says where in `comments` each of the answers belongs. The others are context."""

    known: Answers
    comments: Comments
    rows: Integers
    ids: Integers  # Of `comments`.


def training(
    connection: Connection,
    question: Question,
    sizes: Counter[str],
    classes: list[str],
    encoder_id: int | None,
) -> tuple[Examples, Training]:
    known = answers.of_split(connection, question.name, "train", classes)
    shares = np.array([sizes[label] for label in classes]) / len(known.ids)
    is_unbiased = known.is_fair.all()
    if question.sees_threads:
        examples = _whole_threads(connection, known, stack.MAX_THREAD_ROWS, only_training=True)
    else:
        order = fair_order(known.labels)
        # Under a cap, people's labels come before those of rules.
        kept = np.sort(np.argsort(known.is_rule[order], kind="stable")[: stack.MAX_ROWS])
        known = known.at(order[kept])
        room = 0 if question.is_derived else _UNLABELLED_ROWS
        others = answers.unanswered_training_ids(connection, question.name, room)
        ids = np.concatenate([known.ids, others])
        comments = inputs.by_id(connection, ids, question.sees_titles)
        examples = Examples(known, comments, np.arange(len(known.ids)), ids)

    known, comments, rows, ids = examples
    comments = inputs.encoded(connection, comments, ids, encoder_id)
    labels, groups = np.full(len(ids), -1), comments.shape.threads if comments.shape else -ids
    is_rule = np.zeros(len(ids), bool)
    labels[rows], groups[rows] = known.labels, known.threads
    is_rule[rows] = known.is_rule
    fair_shares = shares if is_unbiased else None
    return examples, Training(comments, classes, labels, groups, is_rule, fair_shares)


def held_out(
    connection: Connection,
    question: Question,
    split: str,
    classes: list[str],
    encoder_id: int | None,
) -> Examples:
    known = answers.of_split(connection, question.name, split, classes)
    most = _MAX_NEURAL_HELD_OUT_ROWS if question.neural else MAX_HELD_OUT_ROWS
    if question.sees_threads:
        found = _whole_threads(connection, known, most // 2, only_training=False)
    else:
        known = known.at(np.sort(np.random.default_rng(0).permutation(len(known.ids))[:most]))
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
