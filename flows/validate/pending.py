"""The stage has work if a source has been read since it last ran."""

from db.queries import sources
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return bool(sources.unchecked(run.connection))
