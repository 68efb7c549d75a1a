"""The project's one lock.

It belongs to a connection, so it ends with the process that holds it. Everything is written
through that same connection, so whoever has lost the lock can no longer write.
"""

import logging
import time
from collections.abc import Callable

from sqlalchemy import Connection

from db import waiting
from db.connection import execute

log = logging.getLogger("belowline")

_KEY = int.from_bytes(b"belowlin")
_QUIET_TRIES = 20


def acquire(connection: Connection, unless: Callable[[], bool] = lambda: False) -> bool:
    """Waits for the lock, or gives up as soon as `unless` holds."""
    tries = 0
    while not execute(connection, "SELECT pg_try_advisory_lock(%(key)s)", key=_KEY).scalar():
        if unless():
            return False
        connection.rollback()
        tries += 1
        if tries == _QUIET_TRIES:
            log.info("Another run of this project is under way. Waiting for it to finish.")
        time.sleep(0.1)
    # Without this, a long statement of a killed run would keep the lock until it ended.
    execute(connection, "SET client_connection_check_interval = '1s'")
    waiting.limit(connection)
    connection.commit()
    return True


def release(connection: Connection) -> None:
    execute(connection, "SELECT pg_advisory_unlock(%(key)s)", key=_KEY)
    connection.commit()
