"""The run under way, and the outcome of a piece of its work. Nothing here needs Prefect."""

import traceback
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import RLock
from typing import Literal, NamedTuple

from psycopg.errors import DiskFull
from sqlalchemy import Connection

from db import waiting
from db.connection import is_outage
from db.errors import BelowlineError, first_line
from db.secret import Pseudonyms
from flows.project.folder import Project
from flows.project.settings import Settings
from flows.runtime.terminal import log

Status = Literal["succeeded", "degraded", "failed", "skipped"]


class Outcome(NamedTuple):
    """Holds what a stage or a task did, or why it did not."""

    message: str
    status: Status = "succeeded"
    rows_in: int = 0
    rows_out: int = 0
    is_idle: bool = False


IDLE = Outcome("nothing new", "skipped", is_idle=True)


@dataclass(frozen=True)
class Run:
    id: int
    project: Project
    settings: Settings
    pseudonyms: Pseudonyms
    database_url: str
    # This connection holds the lock, and whatever the run writes goes through it.
    connection: Connection
    # Sites are crawled in several threads, which take turns at the connection.
    connection_lock: "RLock" = field(default_factory=RLock)


# Flows and tasks find their run here. It holds the secret key, so it is never their parameter.
current_run: ContextVar[Run | None] = ContextVar("run", default=None)


def describe_failure(run: Run, error: Exception) -> str:
    """Drops what was not committed, and returns a message that names the cause.

    The traceback of an unexpected error goes to a file and to Prefect's log. An error that no later
    work would escape is raised again.
    """
    if isinstance(getattr(error, "orig", error), DiskFull) or is_outage(error):
        raise error
    if waiting.has_timed_out(error):
        error = waiting.given_up(run.connection)
    if isinstance(error, BelowlineError):
        message = str(error).replace("\n", " ")
    else:
        path = run.project.error_log_path
        with suppress(OSError):  # The error may be a full disk.
            path.write_text("".join(traceback.format_exception(error)))
        log.error("An unexpected error occurred.", exc_info=error)
        message = f"{type(error).__name__}: {first_line(error)} (traceback in {path})"
    with run.connection_lock:
        run.connection.rollback()
    return message
