"""The stage has work if there are new valid rows, or comments to purge or to erase by age."""

from db.queries import purge, raw
from flows.clean import erasure
from flows.runtime.run import Run


def has_work(run: Run) -> bool:
    return (
        raw.has_rows_to_clean(run.connection)
        or (run.settings.purge_deleted and purge.has_work(run.connection))
        or erasure.has_work(run.connection, run.settings.retention_days)
    )
