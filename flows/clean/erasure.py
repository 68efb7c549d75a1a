"""Erasure, on request and by age."""

from sqlalchemy import Connection

from analysis.text.placeholders import is_placeholder
from db.queries import erasure, models, project, removal, traces, upkeep, words
from db.queries.erasure import Target
from db.queries.forgotten import EXPIRED
from db.schema.tables import tables_with
from flows.classify import shares
from flows.runtime.run import Outcome, Run
from flows.runtime.terminal import bar
from flows.words.batch import count_words


def erase(connection: Connection, target: Target) -> None:
    """Erases what `erasure.select` has marked, and commits."""
    was_learned = erasure.erase(connection, target, is_placeholder)
    uncounted = count_words(words.take_replaced_lines(connection), sign=-1)
    words.add_usage(connection, uncounted)
    removal.drop_vanished_words(connection, set().union(*uncounted.values()))
    shares.update_all(connection)
    if target.about == EXPIRED:
        if was_learned:
            project.add_chore(connection, project.RETRAIN)
    else:
        project.add_chore(connection, project.SCRUB)
        if was_learned:
            erasure.call_for_retraining(connection)
    traces.renew_statistics(connection)
    upkeep.vacuum(connection, *tables_with("comment_id"), "comments", "rejects", "model_chunks")


def scrub(run: Run) -> Outcome:
    """Removes what Postgres still has of erased text, now that the models have been replaced."""
    connection, is_embedded = run.connection, not run.project.own_database_url
    with bar("removing erased text"):
        removal.drop_vanished_words(connection)
        traces.renew_statistics(connection)
        if is_embedded:
            traces.rewrite_files(connection)
    if not models.is_tainted(connection):
        project.finish_chore(connection, project.SCRUB)
    where = "statistics, files and log" if is_embedded else "statistics"
    return Outcome(f"removed erased text from Postgres's {where}")


def has_work(connection: Connection, retention_days: int | None) -> bool:
    is_any_old = retention_days is not None and erasure.has_expired(connection, retention_days)
    return is_any_old or project.is_retraining_due(connection)


def expire(connection: Connection, retention_days: int | None) -> int:
    """Says how many comments were too old."""
    count = 0
    if retention_days is not None and erasure.has_expired(connection, retention_days):
        count = erasure.select(connection, target := Target.of_age(retention_days))["comment"]
        erase(connection, target)
    if project.is_retraining_due(connection):
        erasure.call_for_retraining(connection)
        project.add_chore(connection, project.SCRUB)
        project.record_retraining(connection)
    return count
