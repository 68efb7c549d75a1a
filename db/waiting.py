"""Waiting for somebody else's open transaction: it is announced, and it ends in time."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.errors import LockNotAvailable
from sqlalchemy import Connection

from db.errors import BelowlineError

log = logging.getLogger("belowline")

LONGEST_WAIT_SECONDS = 30
_SECONDS_BETWEEN_LOOKS = 2
# The other's query is left out, since it may quote a comment.
_BLOCKER = """
    SELECT format('an open transaction of %%s (process %%s%%s)%%s', usename, pid,
                  ', ' || nullif(application_name, ''), ' on ' || (
        SELECT string_agg(DISTINCT relname, ', ') FROM pg_locks theirs
        JOIN pg_locks ours USING (relation) JOIN pg_class c ON c.oid = relation AND relkind = 'r'
        WHERE (theirs.pid, ours.pid) = (a.pid, %(pid)s)
          AND (theirs.mode <> 'AccessShareLock' OR NOT ours.granted)))
    FROM pg_stat_activity a WHERE pid = ANY(pg_blocking_pids(%(pid)s)) AND usename IS NOT NULL"""


def limit(connection: Connection) -> None:
    """Makes this connection say whom it waits for, and give up after `LONGEST_WAIT_SECONDS`."""
    pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
    connection.exec_driver_sql(f"SET lock_timeout = '{LONGEST_WAIT_SECONDS}s'")
    threading.Thread(target=_watch, args=(connection, pid, connection.info), daemon=True).start()


def given_up(connection: Connection) -> BelowlineError:
    """Says whom the connection has waited for in vain, and what to do."""
    blocker = connection.info.get("blocker", "an open transaction")
    return BelowlineError(
        f"Gave up after waiting {LONGEST_WAIT_SECONDS} s for {blocker}.\n"
        "Commit that transaction or roll it back, and run again."
    )


def has_timed_out(error: Exception) -> bool:
    return isinstance(getattr(error, "orig", error), LockNotAvailable)


def _watch(connection: Connection, pid: int, notes: dict[str, Any]) -> None:
    url = connection.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    time.sleep(_SECONDS_BETWEEN_LOOKS)
    if connection.closed:
        return
    # If Postgres goes away, the connection that does the work will say so.
    with suppress(psycopg.Error), psycopg.connect(url, autocommit=True) as own:
        before = None
        while not connection.closed:
            blocker = own.execute(_BLOCKER, {"pid": pid}).fetchone()
            if blocker and blocker == before and blocker[0] != notes.get("blocker"):
                notes["blocker"] = blocker[0]
                log.warning("Waiting up to %s s for %s.", LONGEST_WAIT_SECONDS, blocker[0])
            before = blocker
            time.sleep(_SECONDS_BETWEEN_LOOKS)
