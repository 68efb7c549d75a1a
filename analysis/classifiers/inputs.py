"""What a classifier learns from, and what it is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.arrays import Floats, Integers
from analysis.embeddings.encoder import Encoder
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Shape:
    """Rows are whole threads, each thread's rows together and in order of time."""

    threads: Integers  # Negative for a comment whose thread is unknown.
    parents: Integers  # The parent's row, or -1. Cycles, and parents that come later, do occur.
    seconds: Floats  # NaN where unknown.

    def take(self, rows: Integers) -> "Shape":
        """A comment whose parent is left behind becomes a reply to the post."""
        new_rows = np.full(len(self.threads) + 1, -1)
        new_rows[rows] = np.arange(len(rows))
        return Shape(self.threads[rows], new_rows[self.parents[rows]], self.seconds[rows])


@dataclass(frozen=True)
class Comments:
    texts: Corpus
    titles: Corpus | None = None  # Each row's thread title, empty where unknown.
    shape: Shape | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Integers) -> "Comments":
        return Comments(
            self.texts.take(rows),
            None if self.titles is None else self.titles.take(rows),
            None if self.shape is None else self.shape.take(rows),
        )

    def parts(self, size: int) -> Iterator["Comments"]:
        """Without the shape, because a part may end within a thread."""
        for start in range(0, max(len(self), 1), size):
            titles = None if self.titles is None else self.titles.part(start, start + size)
            yield Comments(self.texts.part(start, start + size), titles)


class Population(NamedTuple):
    """What the rows of a training set say about all comments."""

    counts: Floats  # How many comments each row stands for.
    weights: Floats  # How many its random labels stand for; 0 where it has none.


@dataclass(frozen=True)
class Training:
    """The rows that a classifier may learn from, and no others."""

    comments: Comments
    classes: list[str]  # Each has at least three labelled rows.
    labels: Integers  # Places in `classes`, or -1 for context and for the unlabelled pool.
    groups: Integers  # Folds keep these whole.
    is_rule: Flags
    shares: Floats | None = None  # Of the classes in the population, if the rows are a sample.
    # Labels are chosen so that their counts match its shares. Without it, all classes count alike.
    population: Population | None = None

    def take(self, rows: Integers) -> "Training":
        return Training(
            self.comments.take(rows),
            self.classes,
            self.labels[rows],
            self.groups[rows],
            self.is_rule[rows],
            self.shares,
            self.population and Population._make(column[rows] for column in self.population),
        )


class Embeddings(NamedTuple):
    doc2vec: Projection | None = None
    words: tuple[list[str], Floats] | None = None  # The commonest first. Only fitting needs them.
    encoder: Encoder | None = None
    tuning_seconds: float = 0  # With none, no network is trained.
