"""The flow `clean`, which also purges deleted comments and erases expired ones."""

from functools import partial
from typing import Any

from prefect import State, flow

from db.queries import purge, raw, upkeep
from flows.clean.batch import clean_span
from flows.clean.erasure import expire
from flows.clean.storing import store_clean
from flows.runtime.batch_runner import work_through
from flows.runtime.orchestration import as_stage
from flows.runtime.run import IDLE, Outcome, Run
from flows.runtime.wording import counted

BATCH_ROWS = 10_000


@flow(name="clean")
def clean() -> State[Any]:
    """Makes plain text and tokens, and finds each comment's language, duplicates and split."""
    return as_stage("clean", _clean)


def _clean(run: Run) -> Outcome:
    backlog = raw.to_clean(run.connection, BATCH_ROWS)
    if backlog.rows:
        batch = partial(clean_span, run.database_url, run.project, run.settings.keep_names)
        work_through(run, "clean", "cleaning", backlog, batch, partial(store_clean, run.connection))
        for table in ("comments", "threads"):
            upkeep.refresh_statistics(run.connection, table, backlog.rows)
    purged = purge.purge_deleted(run.connection) if run.settings.purge_deleted else 0
    expired = expire(run.connection, run.settings.retention_days)
    if not (backlog.rows or purged or expired):
        return IDLE
    did = [f"cleaned {counted(backlog.rows, 'row')}"]
    did += [f"purged {counted(purged, 'deleted comment')}"] if purged else []
    did += [f"erased {counted(expired, 'old comment')}"] if expired else []
    return Outcome(", ".join(did), rows_in=backlog.rows, rows_out=backlog.rows)
