"""Pins a classifier to one of its models, and unpins it."""

from db.errors import BelowlineError
from db.queries import classifiers, models
from flows.project.folder import Project


def pin(
    project: Project, classifier: str, model_id: int | None, previous: bool = False
) -> tuple[int, bool]:
    """Returns the pinned model, and whether it is current. If not, `classify` sees to that."""
    with project.connection() as connection:
        current = models.latest(connection, "classifier", classifier, "current")
        if current is None:
            raise BelowlineError(f"There is no classifier {classifier!r} with a model.")
        kept = models.with_weights(connection, classifier)
        if previous and not (model_id := max((m for m in kept if m < current.id), default=None)):
            raise BelowlineError(f"No model of `{classifier}` older than {current.id} is kept.")
        if (model_id := model_id or current.id) not in kept:
            listed = ", ".join(map(str, kept))
            raise BelowlineError(f"The models of `{classifier}` that are kept are: {listed}.")
        classifiers.save(connection, classifier, pinned_model_id=model_id)
        connection.commit()
    return model_id, model_id == current.id


def unpin(project: Project, classifier: str) -> None:
    with project.connection() as connection:
        if classifier not in classifiers.pins(connection):
            raise BelowlineError(f"No model of {classifier!r} is pinned.")
        classifiers.save(connection, classifier, pinned_model_id=None)
        connection.commit()
