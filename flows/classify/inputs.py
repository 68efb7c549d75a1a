"""Loads stored comments in the form that a classifier takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection

from analysis.arrays import Integers
from analysis.classifiers.inputs import Comments, ThreadStructure
from analysis.embeddings.encoder import Encoded
from analysis.text.corpus import Corpus
from analysis.text.tokens import token_line
from db.queries import sentences, texts

_ROWS_AT_ONCE = 10_000


def by_id(connection: Connection, ids: Integers, with_titles: bool) -> Comments:
    chunks = (ids[start : start + _ROWS_AT_ONCE] for start in range(0, len(ids), _ROWS_AT_ONCE))
    lines = chain.from_iterable(texts.token_lines(connection, chunk) for chunk in chunks)
    titles = title_corpus(texts.titles(connection, ids)) if with_titles else None
    return Comments(Corpus.of_lines(lines), titles)


def by_thread(
    connection: Connection, threads: Iterable[int], only_training: bool
) -> tuple[Integers, Comments]:
    """Also returns the comments' ids."""
    rows = texts.of_threads(connection, threads, only_training)
    ids, lines, *places = ([row[column] for row in rows] for column in range(6))
    corpus = Corpus.of_lines(line or "" for line in lines)
    titles = title_corpus(texts.titles(connection, ids))
    return np.array(ids, np.int64), Comments(corpus, titles, structure_of(*places))


def encoded(
    connection: Connection, comments: Comments, ids: Iterable[int], encoder_id: int | None
) -> Comments:
    """Adds the encoder's stored vectors. Those of an earlier encoder are computed when needed."""
    if not encoder_id or (vectors := sentences.features(connection, encoder_id, ids)) is None:
        return comments
    return replace(comments, texts=Encoded.with_vectors(comments.texts, vectors))


def title_corpus(titles: Iterable[str]) -> Corpus:
    return Corpus.of(map(cache(lambda title: token_line(title).split()), titles))


def structure_of(*columns: Sequence[Any]) -> ThreadStructure:
    """Takes the columns of each comment's thread, key, parent's key and time in seconds."""
    threads, keys, parent_keys, seconds = columns
    rows = {key: row for row, key in enumerate(keys) if key is not None}
    parents = [rows.get(key, -1) for key in parent_keys]
    return ThreadStructure(np.array(threads, int), np.array(parents, int), np.array(seconds, float))
