"""The stage has work if comments, labels or settings have changed, or a refit is due."""

from xxhash import xxh3_64_intdigest

from db.queries import classifiers, models, progress
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return (
        progress.has_changed_comments(run.connection, "classify")
        or classifier_inputs(run) != progress.position(run.connection, "classifier inputs")
        or classifiers.is_any_refit_due(run.connection)
        or models.is_tainted(run.connection, "classifier")
    )


def classifier_inputs(run: Run) -> int:
    """A hash of what a classifier depends on beside the comments: labels, settings and pins."""
    stored = classifiers.label_changes(run.connection), classifiers.pins(run.connection)
    settings = run.settings
    parts = [sorted(part.items()) for part in stored], settings.classifiers, settings.neural
    is_used = any((*stored, settings.classifiers, settings.neural.search))
    return xxh3_64_intdigest(ascii(parts).encode()) - 2**63 if is_used else 0
