"""Every night writes the report, which says what has changed since the last."""

from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return True
