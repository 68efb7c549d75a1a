"""Comments to predictions."""

from collections.abc import Sequence
from functools import lru_cache

from analysis.classifiers.stack import NO_LABEL, Stack
from analysis.text.corpus import Corpus
from db.connection import connect
from db.queries import models, predictions
from db.queries.predictions import Prediction
from db.queries.progress import Span
from flows.batches.embedding import load_projection


@lru_cache(1)
def load_classifier(database_url: str, model_id: int) -> Stack:
    """With the embedding version that it was fitted on."""
    with connect(database_url) as connection:
        embedding_id = models.get(connection, model_id).embedding_id
        state = models.load(connection, model_id)
    return Stack.from_state(
        state, load_projection(database_url, embedding_id) if embedding_id else None
    )


def score_span(database_url: str, model_id: int, span: Span) -> list[tuple[int, int, Prediction]]:
    with connect(database_url) as connection:
        rows = predictions.unscored(connection, model_id, span)
    if not rows:
        return []
    ids, revisions, lines = zip(*rows, strict=True)
    return list(
        zip(
            ids, revisions, score_lines(load_classifier(database_url, model_id), lines), strict=True
        )
    )


def score_lines(classifier: Stack, token_lines: Sequence[str | None]) -> list[Prediction]:
    """A line of None stands for a placeholder."""
    labels, probabilities = classifier.predict(Corpus.of_lines(line or "" for line in token_lines))
    return [
        Prediction(classifier.classes[label], probability, True, None)
        if label != NO_LABEL
        else Prediction(None, None, False, _reason(line))
        for line, label, probability in zip(
            token_lines, labels.tolist(), probabilities.tolist(), strict=True
        )
    ]


def _reason(token_line: str | None) -> str:
    if token_line is None:
        return "deleted"
    return "no known word" if token_line else "no text"
