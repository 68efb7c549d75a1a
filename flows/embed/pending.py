"""The stage has work if texts are new or edited, or Doc2Vec has learned from erased ones."""

from db.queries import models, progress
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    connection = run.connection
    return progress.has_new_texts(connection, "embed") or models.is_tainted(connection, "doc2vec")
