"""`belowline pin`, `rollback`, `unpin` and `curves`."""

from belowline.cli.output import print_rows
from belowline.cli.run import run_stage
from db.errors import BelowlineError
from db.queries import classifiers, models
from flows.project.folder import Project
from flows.runtime.terminal import log


def pin(classifier: str, model_id: int | None, previous: bool = False) -> int:
    project = Project.current()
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
        log.info("Model %s stays until: belowline unpin %s", model_id, classifier)
        return 0 if model_id == current.id else run_stage("classify")


def unpin(classifier: str) -> None:
    with Project.current().connection() as connection:
        if classifier not in classifiers.pins(connection):
            raise BelowlineError(f"No model of {classifier!r} is pinned.")
        classifiers.save(connection, classifier, pinned_model_id=None)
        connection.commit()
    log.info("`%s` learns again from the next run on.", classifier)


def curves(classifier: str, output: str) -> int:
    project = Project.current()
    with project.connection() as connection:
        if not (exit_code := run_stage("curves", classifier=classifier)):
            points = classifiers.curves(connection, classifier)
            print_rows(["varied", "size", "train", "validation"], points, output)
    return exit_code
