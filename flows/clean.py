"""clean: from valid raw rows to comments and threads."""

from functools import partial
from typing import Any

from prefect import State, flow
from sqlalchemy import Connection

from analysis.text.duplicates import Wording, join_groups
from db.queries import comments, purge, raw, upkeep
from flows.batches.cleaning import CleanBatch, Cleaned, clean_span
from flows.erasing import expire
from flows.running import IDLE, Outcome, Run, as_stage
from flows.wording import counted
from flows.working import work_through

BATCH_ROWS = 10_000


@flow(name="clean")
def clean() -> State[Any]:
    """Makes plain text and tokens, and finds each comment's language, duplicates and split."""
    return as_stage("clean", _clean)


def _clean(run: Run) -> Outcome:
    backlog = raw.to_clean(run.connection, BATCH_ROWS)
    if backlog.rows:
        batch = partial(clean_span, run.database_url, run.project, run.settings.keep_names)
        work_through(run, "clean", "cleaning", backlog, batch, partial(_save, run.connection))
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


def _save(connection: Connection, batch: CleanBatch) -> None:
    outlets = comments.outlet_spellings(connection, (each.outlet for each in batch.comments))
    threads = [thread._replace(outlet=outlets[thread.outlet]) for thread in batch.threads]
    thread_ids = comments.save_threads(connection, threads)
    groups = _duplicate_groups(connection, [each for each in batch.comments if each.buckets])
    versions = [
        (
            comment,
            comments.Links(
                outlets[outlet],
                thread_ids[thread_key] if thread_key else None,
                groups.get(comment.revision, text_key),
            ),
        )
        for comment, outlet, thread_key, text_key, _ in batch.comments
    ]
    comments.save(connection, versions, batch.relative_dates)
    comments.withdraw_file_labels(connection, batch.blank_labels)
    comments.save_file_labels(connection, batch.labels)
    comments.save_background(connection, batch.background)


def _duplicate_groups(connection: Connection, long_enough: list[Cleaned]) -> dict[int, int]:
    """Group keys by revision."""
    wanted = {bucket for each in long_enough for bucket in each.buckets}
    owners = {row[0]: Wording(*row[1:]) for row in comments.bucket_owners(connection, wanted)}
    wordings = (
        (Wording(each.comment.id, each.text_key or 0, each.comment.tokens or ""), each.buckets)
        for each in long_enough
    )
    groups, claimed = join_groups(wordings, owners)
    comments.claim_buckets(connection, claimed)
    return dict(zip((each.comment.revision for each in long_enough), groups, strict=True))
