"""Scores new and edited comments, and keeps a night-by-night record of how the model fares."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import func

from analysis.classifiers.members import THREAD_MEMBER
from analysis.classifiers.scores import Score, score
from db.queries import answers, classifiers, models, predictions, progress, upkeep
from flows.classify import measuring
from flows.classify.batch import ScoredBatch, score_span, score_threads
from flows.classify.encoding import encode_backlog
from flows.classify.examples import MAX_HELD_OUT_ROWS
from flows.classify.model_settings import ModelSettings
from flows.runtime.batch_runner import work_through
from flows.runtime.run import Run

BATCH_ROWS = 10_000


def score_backlog(run: Run, model: models.Model) -> int:
    """Returns how many comments it scored."""
    step, settings, labels = _step(model), ModelSettings.of(model), Counter[str | None]()
    if model.encoder_id and model.encoder_id == models.current_id(run.connection, "encoder"):
        encode_backlog(run, model.encoder_id)
    if THREAD_MEMBER in settings.members:
        backlog, batch = predictions.threads_past(run.connection, step, BATCH_ROWS), score_threads
    else:
        backlog, batch = progress.comments_past(run.connection, step, BATCH_ROWS), score_span

    def save(scored: ScoredBatch) -> tuple[int, float]:
        predictions.save(run.connection, model.id, [*scored.rows, *scored.neighbours])
        labels.update(predicted.label for _, _, predicted, _ in scored.rows)
        return scored.words, scored.unknown_words

    job = partial(batch, run.database_url, model.id)
    counts = work_through(run, step, f"scoring {model.subject}", backlog, job, save)
    upkeep.refresh_statistics(run.connection, "predictions", rows := labels.total())
    if rows and model.state == "current":
        words, unknown = np.sum(counts, axis=0).tolist()
        shifts = [Score("unknown_word_share", unknown / max(words, 1), rows)] + [
            Score("predicted_share", labels[label] / rows, rows, label=label)
            for label in settings.classes
        ]
        models.add_metrics(run.connection, run.id, model.id, measuring.as_metrics("night", shifts))
    return rows


def monitor(run: Run, model: models.Model) -> int:
    """Scores the backlog, and measures the model on labels that it has not learned from yet."""
    connection, name = run.connection, model.subject
    after = progress.position(connection, _step(model))
    rows = score_backlog(run, model)
    if new := answers.new_beside_predictions(connection, name, model.id, after, MAX_HELD_OUT_ROWS):
        labels, predicted_labels, threads = zip(*new, strict=True)
        classes = ModelSettings.of(model).classes
        truth, groups = measuring.class_indices(classes, labels), np.array(threads)
        predicted = measuring.class_indices(classes, predicted_labels)
        scores = score(classes, truth % (len(classes) + 1), predicted, groups)
        if (is_learned := truth >= 0).any():  # A new class says nothing of the old ones.
            learned = score(classes, truth[is_learned], predicted[is_learned], groups[is_learned])
            balanced = next(each for each in learned if each.name == "balanced_accuracy")
            present = [classes[index] for index in np.unique(truth[is_learned])]
            scores += _change(models.headline(connection, model.id), balanced, present)
        metrics = measuring.as_metrics("new_labels", (s for s in scores if s.name != "confusion"))
        models.add_metrics(connection, run.id, model.id, metrics)
    classifiers.save(connection, name, measured_at=func.now())
    connection.commit()
    return rows


def _change(headline: Sequence[Any], new: Score, labels: list[str]) -> list[Score]:
    """Subtracts the headline's balanced accuracy, for the same classes, from that on new labels."""
    recalls = [row for row in headline if row.name == "recall" and row.label in labels and row.n]
    if len(recalls) < len(labels):
        return []
    old = np.array([(row.value, row.low, row.high) for row in recalls])
    value, low, high = np.array([new.value, new.low, new.high], float)
    below, above = np.linalg.norm(old[:, 1:] - old[:, :1], axis=0) / len(labels)
    change = value - old[:, 0].mean()
    low, high = change - np.hypot(value - low, above), change + np.hypot(high - value, below)
    return [Score("balanced_accuracy_change", float(change), new.n, float(low), float(high))]


def _step(model: models.Model) -> str:
    return f"score {model.id}"
