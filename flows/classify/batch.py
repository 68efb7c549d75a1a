"""Comments to predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from analysis.classifiers.inputs import Comments, Embeddings
from analysis.classifiers.members import are_neural
from analysis.classifiers.stack import NO_LABEL, Predictions, Stack
from analysis.classifiers.thread_features import text_features_of
from analysis.text.corpus import Corpus
from db.connection import connect
from db.queries import models, predictions, texts
from db.queries.predictions import Prediction, Scored
from db.queries.progress import Span
from flows.classify import inputs
from flows.classify.encoder_batch import load_encoder, require_extra
from flows.embed.batch import load_projection


@dataclass(frozen=True)
class Scorer:
    """A model, with the settings that say which of its predictions are accepted."""

    stack: Stack
    settings: dict[str, Any]
    encoder_id: int | None = None
    is_calibrated: bool = True
    has_shares: bool = True

    @classmethod
    def of(cls, model: models.Model, stack: Stack) -> Self:
        has_shares = model.subject != "outlet"
        return cls(stack, model.settings, model.encoder_id, model.is_calibrated, has_shares)

    def accepted(self, said: Predictions) -> NDArray[np.bool_]:
        if self.settings["min_precision"] is None:
            return np.asarray(said.labels != NO_LABEL)
        positive = self.stack.classes.index(self.settings["positive_label"])
        threshold = self.settings["threshold"]
        is_sure = said.probabilities[:, positive] >= (np.inf if threshold is None else threshold)
        return np.asarray((said.labels == positive) & is_sure)

    def as_rows(self, said: Predictions, token_lines: Sequence[str | None]) -> list[Prediction]:
        """A line of None stands for a placeholder."""
        classes, positive = self.stack.classes, self.settings["positive_label"]
        chances = said.probabilities[np.arange(len(said.labels)), said.labels]
        scores = said.probabilities[:, classes.index(positive) if positive else 0]
        columns = [each.tolist() for each in (said.labels, chances, self.accepted(said), scores)]
        needs_all = self.has_shares and len(classes) > 2
        columns.append(said.probabilities.tolist() if needs_all else [None] * len(chances))
        return [
            Prediction(classes[label], chance, is_accepted, None, score, every)
            if label != NO_LABEL and line is not None
            else Prediction(None, None, False, _reason(line))
            for line, label, chance, is_accepted, score, every in zip(
                token_lines, *columns, strict=True
            )
        ]

    def score(self, comments: Comments, token_lines: Sequence[str | None]) -> list[Prediction]:
        return self.as_rows(self.stack.predict(comments), token_lines)


class ScoredBatch(NamedTuple):
    rows: list[Scored]  # Of new and edited comments.
    words: int = 0
    unknown_words: float = 0
    neighbours: Sequence[Scored] = ()  # Of others, whose prediction those have changed.


def load_embeddings(
    database_url: str, doc2vec_id: int | None, encoder_id: int | None
) -> Embeddings:
    return Embeddings(
        doc2vec=load_projection(database_url, doc2vec_id) if doc2vec_id else None,
        encoder=load_encoder(database_url, encoder_id) if encoder_id else None,
    )


@lru_cache(1)
def load_scorer(database_url: str, model_id: int) -> Scorer:
    """With the embedding versions that it was fitted on."""
    with connect(database_url) as connection:
        model, state = models.get(connection, model_id), models.load(connection, model_id)
    if are_neural(model.settings["members"]):
        require_extra()
    embeddings = load_embeddings(database_url, model.embedding_id, model.encoder_id)
    return Scorer.of(model, Stack.from_state(state, embeddings))


def score_span(database_url: str, model_id: int, span: Span) -> ScoredBatch:
    with connect(database_url) as connection:
        rows = predictions.unscored(connection, model_id, span)
        if not rows:
            return ScoredBatch([])
        scorer = load_scorer(database_url, model_id)
        ids, revisions, lines = zip(*rows, strict=True)
        comments = _comments(connection, scorer, ids, lines)
    scored = zip(ids, revisions, scorer.score(comments, lines), repeat(None))
    return ScoredBatch(list(scored), *_word_counts(scorer, comments.texts))


def score_threads(database_url: str, model_id: int, span: Span) -> ScoredBatch:
    """A new reply says something about its neighbours too. Only its own text has to be read."""
    with connect(database_url) as connection:
        rows = predictions.of_changed_threads(connection, model_id, span)
        if not rows:
            return ScoredBatch([])
        scorer = load_scorer(database_url, model_id)
        ids, revisions, lines, *places, stored, is_learned, labels, chances = zip(
            *rows, strict=True
        )
        new = [row for row, reading in enumerate(stored) if reading is None]
        comments = _comments(connection, scorer, [ids[n] for n in new], [lines[n] for n in new])
    fresh = iter(text_features_of(comments.texts, scorer.stack.text_logits(comments)))
    readings = [reading or next(fresh).tobytes() for reading in stored]
    every = np.frombuffer(b"".join(readings), np.float32).reshape(len(rows), -1)
    assert scorer.stack.thread_model
    logits = scorer.stack.thread_model.logits(inputs.structure_of(*places), every)
    said = scorer.as_rows(scorer.stack.decide(logits), lines)
    scored: list[Scored] = list(zip(ids, revisions, said, readings, strict=True))
    neighbours = [
        scored[n]
        for n, before in enumerate(zip(labels, chances, strict=True))
        if stored[n] and not is_learned[n] and said[n][:2] != before
    ]
    return ScoredBatch([scored[n] for n in new], *_word_counts(scorer, comments.texts), neighbours)


def _comments(
    connection: Connection, scorer: Scorer, ids: Sequence[int], lines: Sequence[str | None]
) -> Comments:
    titles = (
        inputs.title_corpus(texts.titles(connection, ids)) if scorer.stack.uses_titles else None
    )
    comments = Comments(Corpus.of_lines(line or "" for line in lines), titles)
    return inputs.encoded(connection, comments, ids, scorer.encoder_id)


def _word_counts(scorer: Scorer, corpus: Corpus) -> tuple[int, float]:
    words = len(corpus.tokens)
    return words, words and words * scorer.stack.unknown_share(corpus)


def _reason(token_line: str | None) -> str:
    if token_line is None:
        return "deleted"
    return "no known word" if token_line else "no text"
