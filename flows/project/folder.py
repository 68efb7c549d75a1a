"""A project: a folder with belowline.toml, and its state in .belowline beside that."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection

from db import lock
from db.connection import connect
from db.errors import BelowlineError
from db.queries.project import ADD_UP, GIVE_BACK, REVIEW, chores, key_fingerprint
from db.schema.migrations import migrate
from db.secret import Pseudonyms, stored_secret
from db.server.embedded import EmbeddedPostgres
from db.server.shared import locked

if TYPE_CHECKING:
    from flows.project.settings import Settings

_SHORTEST_KEY = 16


class SecretKeyError(BelowlineError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"{self.cause}\nPut its key in .belowline/secret.key or BELOWLINE_SECRET_KEY. "
            "A backup holds it: unzip -p FILE secret.key"
        )


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def current(cls) -> Self:
        return cls(Path(os.environ.get("BELOWLINE_HOME") or ".").expanduser().resolve())

    @property
    def settings_path(self) -> Path:
        return self.folder / "belowline.toml"

    @property
    def state(self) -> Path:
        return self.folder / ".belowline"

    @property
    def report_path(self) -> Path:
        return self.folder / "belowline-report.html"

    @property
    def key_path(self) -> Path:
        return self.state / "secret.key"

    @property
    def heartbeat_path(self) -> Path:
        """`serve` touches it for as long as all is well."""
        return self.state / "heartbeat"

    @property
    def paused_schedules_path(self) -> Path:
        """`serve` lists here the deployments whose schedules are paused, one a line."""
        return self.state / "paused-schedules"

    def paused_schedules(self) -> list[str]:
        path = self.paused_schedules_path
        return path.read_text("utf-8").splitlines() if path.exists() else []

    @property
    def error_log_path(self) -> Path:
        return self.state / "last-error.log"

    @property
    def own_database_url(self) -> str | None:
        """Returns the URL of the user's own Postgres, if the project is not on the embedded one."""
        return os.environ.get("BELOWLINE_DATABASE_URL") or None

    @property
    def embedded_postgres(self) -> EmbeddedPostgres:
        return EmbeddedPostgres(self.state / "postgres")

    def create(self) -> None:
        """Adds whatever is missing."""
        if (self.state / ".gitignore").exists() and self.settings_path.exists():
            return
        from flows.project.settings import starter_text

        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.editing_settings():
            if not self.settings_path.exists():
                self.settings_path.write_text(starter_text())
            (self.state / ".gitignore").write_text("*\n")

    @contextmanager
    def editing_settings(self) -> Iterator[None]:
        with locked(self.state / "settings.lock"):
            yield

    def settings(self) -> "Settings":
        """Reads them anew each time, so that a scheduled run has the latest."""
        from flows.project import settings

        exists = self.settings_path.exists()
        return settings.load(self.settings_path) if exists else settings.Settings()

    def has_settings(self) -> bool:
        """Says whether it has other settings than those that a new project starts with."""
        from flows.project.settings import starter_text

        return self.settings_path.read_text("utf-8") != starter_text()

    def has_secret_key(self) -> bool:
        return bool(os.environ.get("BELOWLINE_SECRET_KEY")) or self.key_path.exists()

    def secret_key(self, connection: Connection) -> str:
        """Returns the key of this database. Only a database that has none yet gets a new one.

        With another key, every author would silently become somebody else.
        """
        fingerprint = key_fingerprint(connection)
        if fingerprint and not self.has_secret_key():
            raise SecretKeyError("The secret key of this project is missing.")
        key = os.environ.get("BELOWLINE_SECRET_KEY") or stored_secret(self.key_path)
        if fingerprint not in (None, Pseudonyms(key).fingerprint):
            raise SecretKeyError("This database was filled with another secret key.")
        if len(key) < _SHORTEST_KEY:
            raise BelowlineError(
                f"The secret key has under {_SHORTEST_KEY} characters, so names could be guessed.\n"
                "Make one with: openssl rand -hex 24"
            )
        return key

    def pseudonyms(self, connection: Connection, keep_names: bool) -> Pseudonyms:
        return Pseudonyms(self.secret_key(connection), keep_names)

    @contextmanager
    def database(self) -> Iterator[str]:
        """Yields the URL of a running database whose schema is up to date."""
        self.create()
        own_server = self.own_database_url
        with nullcontext(own_server) if own_server else self.embedded_postgres.running() as url:
            with connect(url) as connection:
                migrate(connection, lambda: self.finish_upgrade(connection))
                # What was put off is tried again. Only the review is worth waiting for.
                if GIVE_BACK in chores(connection) and lock.acquire(
                    connection, unless=lambda: REVIEW not in chores(connection)
                ):
                    self.finish_upgrade(connection)
                    connection.commit()
            yield url

    def finish_upgrade(self, connection: Connection) -> None:
        """Only the holder of the lock may call this. It does not commit."""
        if chores(connection) & {REVIEW, GIVE_BACK, ADD_UP}:
            from flows.upgrading import finish_upgrade

            finish_upgrade(self, connection)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self.database() as url, connect(url) as connection:
            yield connection
