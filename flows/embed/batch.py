"""Makes the vectors of a batch of comments."""

from typing import NamedTuple

import numpy as np

from analysis.arrays import Floats
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus
from db.connection import connect
from db.queries import models, texts
from db.queries.progress import Span
from flows.runtime.model_cache import cached_model


class Vectors(NamedTuple):
    ids: list[int]
    revisions: list[int]
    vectors: Floats


@cached_model
def load_projection(database_url: str, model_id: int) -> Projection:
    with connect(database_url) as connection:
        return Projection(**models.load(connection, model_id, "projection/"))


def embed_span(database_url: str, model_id: int, span: Span) -> Vectors:
    with connect(database_url) as connection:
        ids, revisions, lines = texts.in_span(connection, span)
    vectors = load_projection(database_url, model_id).vectors(Corpus.of_lines(lines))
    return Vectors(ids, revisions, vectors.astype(np.float16))
