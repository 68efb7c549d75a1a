"""Erasure, on request and by age."""

import time

from sqlalchemy import Connection

from db.queries import erasure, progress, upkeep, words
from db.queries.erasure import Target
from flows.batches.counting import count_words

# With a retention period, comments expire every night. Retraining that often would cost too much.
_SECONDS_BETWEEN_RETRAININGS = 7 * 24 * 3600


def erase(connection: Connection, target: Target) -> None:
    """What `erasure.select` has marked. It commits."""
    was_learned = erasure.erase(connection, target, _is_placeholder)
    words.add_usage(connection, count_words(words.take_replaced_lines(connection), sign=-1))
    erasure.drop_vanished_words(connection)
    if was_learned and target.about == "age":
        progress.advance(connection, "owes retraining", 1)
    elif was_learned:
        erasure.call_for_retraining(connection)
    upkeep.vacuum(connection, *erasure.REWRITTEN, "model_chunks")


def has_work(connection: Connection, retention_days: int | None) -> bool:
    is_any_old = retention_days is not None and erasure.has_expired(connection, retention_days)
    return is_any_old or _is_retraining_due(connection)


def expire(connection: Connection, retention_days: int | None) -> int:
    """Says how many comments were too old."""
    count = 0
    if retention_days is not None and erasure.has_expired(connection, retention_days):
        count = erasure.select(connection, target := Target.of_age(retention_days))["comment"]
        erase(connection, target)
    if _is_retraining_due(connection):
        erasure.call_for_retraining(connection)
        progress.advance(connection, "owes retraining", 0)
        progress.advance(connection, "retrained at", int(time.time()))
    return count


def _is_retraining_due(connection: Connection) -> bool:
    waited = time.time() - progress.position(connection, "retrained at")
    return (
        bool(progress.position(connection, "owes retraining"))
        and waited > _SECONDS_BETWEEN_RETRAININGS
    )


def _is_placeholder(published: str) -> bool:
    from analysis.text.cleaning import readable

    return len(published) < 200 and readable(published, str) is None
