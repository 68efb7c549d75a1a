"""The stage has work if texts are new or edited, or FastText must be trained afresh."""

from db.queries import models, progress
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return (
        progress.has_new_texts(run.connection, "words")
        or has_other_pretrained_vectors(run)
        or models.is_tainted(run.connection, "fasttext")
    )


def has_other_pretrained_vectors(run: Run) -> bool:
    """Says whether the settings name another pretrained file than the current model used."""
    model = models.latest(run.connection, "fasttext", "words", "current")
    wanted = run.settings.words.pretrained
    return model is not None and model.settings["pretrained"] != (wanted and wanted.name)
