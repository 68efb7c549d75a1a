"""Assigns topics to a batch of comments."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import Integers, unnest
from analysis.text.corpus import Corpus
from analysis.topics.model import TopicModel
from db.connection import array, connect
from db.queries import models, topics
from db.queries.progress import Span
from flows.runtime.model_cache import cached_model


class Assigned(NamedTuple):
    ids: list[int]
    rows: list[tuple[Any, ...]]


@cached_model
def load_topics(database_url: str, model_id: int) -> tuple[TopicModel, Integers]:
    """Returns the model, with the id of each of its topics."""
    with connect(database_url) as connection:
        state = models.load(connection, model_id)
    return TopicModel(**unnest("model", state)), np.array([each["id"] for each in state["topics"]])


def assign_span(database_url: str, model_id: int, span: Span) -> Assigned:
    with connect(database_url) as connection:
        comments = topics.to_assign(connection, span)
    counted = [comment for comment in comments if comment[-1] is not None]
    model, topic_ids = load_topics(database_url, model_id)
    found = model.weights(Corpus.of_lines(comment[-1] for comment in counted))
    ids, weights = topic_ids[found.indices].tolist(), found.data.round(3).tolist()
    rows = [
        (comment_id, outlet, week or "-infinity", rating, array(ids[a:b]), array(weights[a:b]))
        for (comment_id, outlet, week, rating, _), (a, b) in zip(
            counted, pairwise(found.indptr.tolist()), strict=True
        )
    ]
    return Assigned([comment[0] for comment in comments], rows)
