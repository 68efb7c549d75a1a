"""The stage has work if comments have changed, or the topics must be found anew."""

from db.queries import models, progress, topics
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return (
        progress.has_changed_comments(run.connection, "topics")
        or has_other_dropped_words(run)
        or models.is_tainted(run.connection, "topics")
    )


def has_other_dropped_words(run: Run) -> bool:
    model = models.latest(run.connection, "topics", "topics", "current")
    dropped = topics.dropped_words(run.connection)
    return model is not None and model.settings["dropped_words"] != dropped
