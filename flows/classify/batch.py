"""Scores a batch of comments with a stored model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import Connection

from analysis.classifiers.inputs import Comments, Embeddings, Flags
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
from flows.classify.model_settings import ModelSettings
from flows.embed.batch import load_projection
from flows.runtime.model_cache import cached_model


@dataclass(frozen=True)
class Scorer:
    """Holds a model, with the settings that say which of its predictions are accepted."""

    stack: Stack
    settings: ModelSettings
    encoder_id: int | None = None
    is_calibrated: bool = True
    has_shares: bool = True

    @classmethod
    def of(cls, model: models.Model, stack: Stack) -> Self:
        settings, has_shares = ModelSettings.of(model), model.subject != "outlet"
        return cls(stack, settings, model.encoder_id, model.is_calibrated, has_shares)

    def accepted(self, predicted: Predictions) -> Flags:
        if self.settings.min_precision is None:
            return np.asarray(predicted.labels != NO_LABEL)
        positive, threshold = self.settings.positive_class, self.settings.threshold or np.inf
        is_sure = predicted.probabilities[:, positive] >= threshold
        return np.asarray((predicted.labels == positive) & is_sure)

    def as_rows(self, predicted: Predictions, lines: Sequence[str | None]) -> list[Prediction]:
        """A token line of None stands for a deleted comment."""
        classes, (labels, probabilities) = self.stack.classes, predicted
        of_label = probabilities[np.arange(len(labels)), labels]
        scores = probabilities[:, self.settings.positive_class]
        columns = [each.tolist() for each in (labels, of_label, self.accepted(predicted), scores)]
        needs_all = self.has_shares and len(classes) > 2
        columns.append(probabilities.tolist() if needs_all else [None] * len(labels))
        return [
            Prediction(classes[label], probability, is_accepted, None, *rest)
            if label != NO_LABEL and line is not None
            else Prediction(None, None, False, _reason(line))
            for line, label, probability, is_accepted, *rest in zip(lines, *columns, strict=True)
        ]

    def score(self, comments: Comments, token_lines: Sequence[str | None]) -> list[Prediction]:
        return self.as_rows(self.stack.predict(comments), token_lines)


class ScoredBatch(NamedTuple):
    rows: list[Scored]  # These are the new and edited comments.
    words: int = 0
    unknown_words: float = 0
    neighbours: Sequence[Scored] = ()  # These are the others whose prediction has changed.


def load_embeddings(
    database_url: str, doc2vec_id: int | None, encoder_id: int | None
) -> Embeddings:
    return Embeddings(
        doc2vec=load_projection(database_url, doc2vec_id) if doc2vec_id else None,
        encoder=load_encoder(database_url, encoder_id) if encoder_id else None,
    )


@cached_model
def load_scorer(database_url: str, model_id: int) -> Scorer:
    """Loads a model with the embedding versions that it was fitted on."""
    with connect(database_url) as connection:
        model, state = models.get(connection, model_id), models.load(connection, model_id)
    if are_neural(ModelSettings.of(model).members):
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
        columns = zip(*rows, strict=True)
        ids, revisions, lines, *places, stored, is_out_of_fold, labels, confidences = columns
        new = [row for row, features in enumerate(stored) if features is None]
        comments = _comments(connection, scorer, [ids[n] for n in new], [lines[n] for n in new])
    fresh = iter(text_features_of(comments.texts, scorer.stack.text_logits(comments)))
    text_features = [features or next(fresh).tobytes() for features in stored]
    matrix = np.frombuffer(b"".join(text_features), np.float32).reshape(len(rows), -1)
    assert scorer.stack.thread_model
    logits = scorer.stack.thread_model.logits(inputs.structure_of(*places), matrix)
    predicted = scorer.as_rows(scorer.stack.decide(logits), lines)
    scored: list[Scored] = list(zip(ids, revisions, predicted, text_features, strict=True))
    neighbours = [
        scored[n]
        for n, before in enumerate(zip(labels, confidences, strict=True))
        if stored[n] and not is_out_of_fold[n] and predicted[n][:2] != before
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
