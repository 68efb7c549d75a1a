"""Whether each stage has work. Asking costs a query; starting a stage costs seconds of imports."""

from collections.abc import Callable

from xxhash import xxh3_64_intdigest

from db.queries import classifiers, models, progress, purge, raw, sources, topics
from flows.clean import erasure
from flows.runtime.run import Run


def _is_behind(run: Run, stage: str) -> bool:
    return progress.latest_revision(run.connection) > progress.position(run.connection, stage)


def is_tainted(run: Run, kind: str) -> bool:
    return bool(models.tainted(run.connection, kind))


def has_other_pretrained_vectors(run: Run) -> bool:
    """Than those that the current word vectors started from."""
    model = models.latest(run.connection, "fasttext", "words", "current")
    wanted = run.settings.words.pretrained
    return model is not None and model.settings["pretrained"] != (wanted and wanted.name)


def _is_behind_clean(run: Run, stage: str) -> bool:
    """For stages that go by other fields of a comment than its text."""
    return progress.position(run.connection, "clean") > progress.position(run.connection, stage)


def has_other_dropped_words(run: Run) -> bool:
    model = models.latest(run.connection, "topics", "topics", "current")
    return model is not None and model.settings["dropped_words"] != topics.dropped_words(
        run.connection
    )


def classifier_inputs(run: Run) -> int:
    """A hash of what a classifier depends on beside the comments: labels, settings and pins."""
    stored = classifiers.label_changes(run.connection), classifiers.pins(run.connection)
    settings = run.settings
    parts = [sorted(part.items()) for part in stored], settings.classifiers, settings.neural
    is_used = any((*stored, settings.classifiers, settings.neural.search))
    return xxh3_64_intdigest(ascii(parts).encode()) - 2**63 if is_used else 0


# In the order in which `nightly` runs them.
STAGES: dict[str, Callable[[Run], bool]] = {
    "collect": lambda run: True,
    "validate": lambda run: bool(sources.unchecked(run.connection)),
    "clean": lambda run: (
        raw.has_rows_to_clean(run.connection)
        or (run.settings.purge_deleted and purge.has_work(run.connection))
        or erasure.has_work(run.connection, run.settings.retention_days)
    ),
    "embed": lambda run: _is_behind(run, "embed") or is_tainted(run, "doc2vec"),
    "words": lambda run: (
        _is_behind(run, "words") or has_other_pretrained_vectors(run) or is_tainted(run, "fasttext")
    ),
    "classify": lambda run: (
        _is_behind_clean(run, "classify")
        or classifier_inputs(run) != progress.position(run.connection, "classifier inputs")
        or classifiers.is_any_refit_due(run.connection)
        or is_tainted(run, "classifier")
    ),
    "topics": lambda run: (
        _is_behind_clean(run, "topics") or has_other_dropped_words(run) or is_tainted(run, "topics")
    ),
    "report": lambda run: True,
}
