"""The project's own Postgres: on loopback, behind a password, running only while it is in use."""

import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from db.connection import is_accepting_connections
from db.errors import BelowlineError, first_line
from db.secret import stored_secret
from db.server.ports import listening_socket
from db.server.programs import DEFAULT_VERSION, postgres_programs
from db.server.shared import SharedServer

_SECONDS_TO_START = 600  # Recovery after a crash can be long.
_INITDB_OPTIONS = [
    *("--username=belowline", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
    # Without this ctype, text search takes German quotation marks for letters and drops umlauts.
    *("--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--lc-ctype=C.UTF-8"),
]
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    # A socket's path may be 107 bytes at most, which a project's path can exceed.
    "unix_socket_directories": "",
    # Containers have only 64 MB of /dev/shm.
    "dynamic_shared_memory_type": "sysv",
    "shared_buffers": "512MB",
    "work_mem": "32MB",
    "maintenance_work_mem": "512MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    # Keeps comments out of the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


class EmbeddedPostgres:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._shared = SharedServer(folder)
        self._home = folder / "home"  # All that the server itself may touch.

    @contextmanager
    def running(self) -> Iterator[str]:
        """Yields the database's URL."""
        with self._shared.in_use():
            with self._shared.exclusively():
                if not (self._home / "data").exists():
                    self._create()
                self._wait_until_ready()
            yield self._url()

    @property
    def programs(self) -> Path:
        """A data folder opens only with the major version that made it."""
        recorded = self._home / "data" / "PG_VERSION"
        return postgres_programs(
            recorded.read_text().strip() if recorded.exists() else str(DEFAULT_VERSION)
        )

    def _url(self) -> str:
        password = stored_secret(self._home / "password")
        port = (self.folder / "port").read_text()
        return f"postgresql://belowline:{password}@127.0.0.1:{port}/belowline"

    def _create(self) -> None:
        self._home.mkdir(mode=0o700, exist_ok=True)
        stored_secret(self._home / "password")
        shutil.rmtree(self._home / "draft", ignore_errors=True)
        initdb = self._spawn(
            "initdb", "-D{home}/draft", "--pwfile={home}/password", *_INITDB_OPTIONS
        )
        if initdb.wait():
            raise self._failure()
        single_user = self._spawn(
            "postgres", "--single", "-D{home}/draft", "postgres", stdin=subprocess.PIPE
        )
        single_user.communicate(b"CREATE DATABASE belowline\n")
        if single_user.returncode:
            raise self._failure()
        (self._home / "draft").rename(self._home / "data")

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START
        starts_left = 3  # Another program may take the port between our look and the start.
        while time.monotonic() < deadline:
            if not self._shared.is_running():
                if not starts_left:
                    break
                starts_left -= 1
                self._shared.start(self._spawn_server)
            was_up = is_accepting_connections(self._url())
            try:
                psycopg.connect(self._url(), connect_timeout=5).close()
                return
            except psycopg.OperationalError as error:
                if was_up and is_accepting_connections(self._url()) and self._shared.is_running():
                    raise BelowlineError(
                        f"Postgres refuses the password in {self._home / 'password'}, or another "
                        f"connection: {first_line(error)}"
                    ) from error
                time.sleep(0.02)
        raise self._failure()

    def _spawn_server(self, server_lock: int) -> subprocess.Popen[bytes]:
        # No server is alive, but the number in a leftover file may be another process's by now.
        (self._home / "data" / "postmaster.pid").unlink(missing_ok=True)
        with listening_socket(self.folder / "port") as probe:
            settings = _SETTINGS | {"port": probe.getsockname()[1]}
        options = [f"--{name}={value}" for name, value in settings.items()]
        return self._spawn("postgres", "-D{home}/data", *options, inherit=(server_lock,))

    def _spawn(
        self,
        program: str,
        *arguments: str,
        inherit: tuple[int, ...] = (),
        stdin: int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        """Root runs Postgres as `nobody`, who reaches its folder through an open descriptor.

        That way no folder above it needs looser permissions.
        """
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        if account and self._home.stat().st_uid != account.pw_uid:
            for path in [*self._home.rglob("*"), self._home]:
                os.lchown(path, account.pw_uid, account.pw_gid)
        descriptor = os.open(self._home, os.O_RDONLY)
        home = f"/proc/self/fd/{descriptor}" if account else str(self._home)
        try:
            with (self.folder / "log").open("w") as log:
                return subprocess.Popen(
                    [self.programs / program, *(a.replace("{home}", home) for a in arguments)],
                    cwd="/",
                    env={"PATH": os.defpath},
                    stdin=stdin,
                    stdout=log,
                    stderr=log,
                    pass_fds=[descriptor, *inherit],
                    start_new_session=True,
                    user=account.pw_uid if account else None,
                    group=account.pw_gid if account else None,
                    extra_groups=[] if account else None,
                )
        finally:
            os.close(descriptor)

    def _failure(self) -> BelowlineError:
        lines = (self.folder / "log").read_text(errors="replace").splitlines() or ["no message"]
        cause = next((line for line in lines if "FATAL" in line or "error" in line), lines[-1])
        return BelowlineError(f"Postgres did not start: {cause}\nSee {self.folder / 'log'}.")
