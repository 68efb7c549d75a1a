"""Fits a challenger, measures it, and decides whether it takes over."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from analysis.classifiers import reasons
from analysis.classifiers.inputs import Embeddings
from analysis.classifiers.sampling import is_in_dominant_group
from analysis.classifiers.scores import is_surely_worse
from analysis.classifiers.stacking import StackClassifier, fit_stack
from db.queries import answers, classifiers, models, predictions, progress, words
from flows.classify import examples, measuring
from flows.classify.batch import Scorer, load_embeddings, load_scorer
from flows.classify.encoding import current_encoder
from flows.classify.evaluation import Evaluation, evaluate
from flows.classify.examples import TrainingData
from flows.classify.measuring import at
from flows.classify.spec import ClassifierSpec
from flows.runtime.run import Run

_STRONGEST_WORDS, _TYPICAL_COMMENTS = 50, 10
_FEWEST_VALIDATION_ROWS = 10


class Versions(NamedTuple):
    """The embeddings that a fit starts from, and their ids."""

    embeddings: Embeddings
    doc2vec_id: int | None
    encoder_id: int | None


def current_versions(run: Run, question: ClassifierSpec) -> Versions:
    encoder_id = current_encoder(run).id if question.neural else None
    doc2vec_id = models.current_id(run.connection, "doc2vec")
    vectors = None if models.tainted(run.connection, "fasttext") else words.vectors(run.connection)
    embeddings = load_embeddings(run.database_url, doc2vec_id, encoder_id)._replace(
        words=vectors, tuning_seconds=60 * question.neural.minutes if question.neural else 0
    )
    return Versions(embeddings, doc2vec_id, encoder_id)


def fit_challenger(
    run: Run, question: ClassifierSpec, sizes: Counter[str], label_changes: int
) -> models.Model:
    """Stores it with its metrics and, unless it is declined, with out-of-fold predictions."""
    connection, classes = run.connection, question.classes(sizes)
    positive = question.positive_label(classes)
    embeddings, doc2vec_id, encoder_id = current_versions(run, question)
    taught = examples.training(connection, question, sizes, classes, encoder_id)
    fit = fit_stack(taught.training, embeddings)
    settings = {
        "classes": classes,
        "sizes": sizes,
        "members": fit.model_.member_names,
        "label_changes": label_changes,
        "given_labels": answers.given(connection, question.name),
        "demand": question.demand,
        "positive_label": positive,
        "min_precision": question.settings.min_precision,
        "splits_a_thread": _splits_one_of_several_threads(taught),
    }
    evaluation = evaluate(connection, question, taught, fit, settings, encoder_id)
    is_worse = _is_worse(run, question, taught, evaluation)
    model = models.add(
        connection,
        {} if is_worse else fit.model_.state(),
        run_id=run.id,
        kind="classifier",
        subject=question.name,
        embedding_id=doc2vec_id,
        encoder_id=encoder_id if fit.model_.uses_encoder else None,
        revision=progress.position(connection, "clean"),
        rows_trained=len(taught.examples.rows),
        settings=evaluation.settings,
        is_calibrated=fit.blend_sample_.is_labelled_by_people,
        headline_split=evaluation.headline_split,
    )
    models.add_metrics(connection, run.id, model.id, evaluation.metrics)
    if is_worse:
        models.set_state(connection, model.id, "declined")
    else:
        _save_findings(run, model.id, fit, taught)
        classifiers.save_trade_offs(connection, model.id, evaluation.trade_offs)
        _save_predictions(run, question, model, fit, taught)
    connection.commit()
    return models.get(connection, model.id)


def _splits_one_of_several_threads(taught: TrainingData) -> bool:
    known = taught.examples.known
    is_split = is_in_dominant_group(known.labels, known.threads)
    return bool(is_split.any() and len(np.unique(known.threads)) > 1)


def _is_worse(
    run: Run, question: ClassifierSpec, taught: TrainingData, evaluation: Evaluation
) -> bool:
    """The current model's stored predictions are out of fold or unseen, so they compare fairly."""
    current = models.latest(run.connection, "classifier", question.name, "current")
    settings = evaluation.settings
    if current is None or any(current.settings[k] != settings[k] for k in ("classes", "demand")):
        return False
    if current.id in models.tainted(run.connection, "classifier"):
        return False
    if current.headline_split != evaluation.headline_split or not current.is_calibrated:
        return False
    if settings["threshold"] and not current.settings["threshold"]:
        return False  # The labels that `status` asked for have done their job.
    known, labels = taught.random, evaluation.published.labels
    if "validation" in evaluation.held_out:
        validation, said = evaluation.measured["validation"]
        if len(validation.ids) >= _FEWEST_VALIDATION_ROWS:
            known, labels = validation, said.labels
    stored = answers.predicted_labels(run.connection, current.id, known.ids)
    theirs = measuring.places(settings["classes"], stored)
    if not is_surely_worse(known.labels, labels, theirs, known.threads):
        return False
    if evaluation.held_out:
        _measure_again(run, current, evaluation)
    return True


def _measure_again(run: Run, model: models.Model, evaluation: Evaluation) -> None:
    """A model that stays is measured on the labels that have come since."""
    scorer = load_scorer(run.database_url, model.id)
    models.drop_held_out_scores(run.connection, model.id)
    for split, its in evaluation.held_out.items():
        said = at(scorer.stack.predict(its.comments), its.rows)
        metrics = measuring.of_model(scorer, split, its.known, said, scorer.accepted(said))
        models.add_metrics(run.connection, run.id, model.id, metrics)


def _save_findings(run: Run, model_id: int, fit: StackClassifier, taught: TrainingData) -> None:
    rows = reasons.typical_rows(fit, taught.training, _TYPICAL_COMMENTS)
    typical = {label: taught.examples.ids[its].tolist() for label, its in rows.items()}
    strongest = reasons.strongest_words(fit, taught.training, _STRONGEST_WORDS)
    classifiers.save_reasons(run.connection, model_id, strongest, typical)


def _save_predictions(
    run: Run,
    question: ClassifierSpec,
    model: models.Model,
    fit: StackClassifier,
    taught: TrainingData,
) -> None:
    known, _, rows, _ = taught.examples
    said = Scorer.of(model, fit.model_).as_rows(at(fit.published_, rows), ["words"] * len(rows))
    readings = (
        map(np.ndarray.tobytes, fit.text_features_[rows])
        if fit.model_.thread_model
        else [None] * len(rows)
    )
    left_out = zip(known.ids.tolist(), said, readings, strict=True)
    predictions.save_out_of_fold(
        run.connection, model.id, left_out, not question.sees_threads, taught.splits
    )
