"""Only reading a source shows whether it has anything new."""

from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return True
