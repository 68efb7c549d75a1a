"""curves: would more labels help a classifier, and does it overfit? It runs only on request."""

from typing import Any

import numpy as np
from prefect import State, flow

from db.errors import BelowlineError
from db.queries import answers, classifiers
from flows.classify.spec import ClassifierSpec
from flows.runtime.orchestration import as_stage
from flows.runtime.parameters import ClassifierName
from flows.runtime.run import Outcome, Run
from flows.runtime.terminal import bar


@flow(name="curves")
def curves(classifier: ClassifierName) -> State[Any]:
    """Fits the classifier with fewer labels and fewer features, and fills `learning_curves`."""
    return as_stage(
        "curves", lambda run: _curves(run, ClassifierSpec.named(classifier, run.settings))
    )


def _curves(run: Run, question: ClassifierSpec) -> Outcome:
    from analysis.classifiers.curves import learning_curves
    from flows.classify import examples
    from flows.classify.fitting import current_versions

    sizes = answers.training_sizes(run.connection, question.name)
    if not (classes := question.classes(sizes)):
        raise BelowlineError(f"`{question.name}` {question.what_is_needed(sizes)}.")
    embeddings, _, encoder_id = current_versions(run, question)
    embeddings = embeddings._replace(tuning_seconds=0)  # Each point would take the whole budget.
    taught = examples.training(run.connection, question, sizes, classes, encoder_id)
    validation = examples.held_out(run.connection, question, "validation", classes, encoder_id)
    labels = np.full(len(validation.ids), -1)
    if not taught.holds_none_out:
        labels[validation.rows] = validation.known.labels
    with bar("fitting"):
        points = learning_curves(taught.training, validation.comments, labels, embeddings)
    classifiers.replace_curves(run.connection, question.name, run.id, points)
    return Outcome(f"fitted `{question.name}` {len(points)} times", rows_in=sizes.total())
