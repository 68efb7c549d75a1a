"""Starts the project's Prefect server, or joins it. Prefect must be imported only after this."""

import os
import socket
import subprocess
import sys
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import sqlalchemy

from db.connection import connect, execute, sqlalchemy_url
from db.errors import BelowlineError, first_line
from db.secret import stored_secret
from db.server.ports import listening_socket
from db.server.shared import SharedServer
from flows.project.folder import Project
from flows.runtime.terminal import bar

_USUAL_PORT = 4200
_SECONDS_TO_START = 300
_DAYS_TO_KEEP_RUNS = 30


@dataclass(frozen=True)
class PrefectServer:
    url: str
    # It is None for an existing server, whose password is not ours to show.
    login: str | None
    # Starts the project's own servers again if they have died, and raises if one does not answer.
    revive: Callable[[], None]

    @property
    def is_own(self) -> bool:
        return self.login is not None


@contextmanager
def prefect_server(
    project: Project, database_url: str, port: int | None = None, meanwhile: Sequence[str] = ()
) -> Iterator[PrefectServer]:
    """Yields the running server, and points this process and its children at it.

    The modules `meanwhile` are imported for as long as there is nothing to do but wait for it.
    """
    folder = project.state / "prefect"
    folder.mkdir(exist_ok=True)
    existing = os.environ.get("BELOWLINE_PREFECT_URL")
    chosen = (
        _existing(project, folder, existing)
        if existing
        else _own(project, folder, database_url, port, meanwhile)
    )
    with chosen as server:
        try:
            yield server
        finally:
            _send_what_is_queued()


@contextmanager
def _existing(project: Project, folder: Path, address: str) -> Iterator[PrefectServer]:
    url, login = address.rstrip("/").removesuffix("/api"), os.environ.get("BELOWLINE_PREFECT_LOGIN")

    def check() -> None:
        with project.database():
            _check_existing(url, login)

    _configure(project, folder, url, login or "")
    check()
    import_module("prefect.flow_engine")
    yield PrefectServer(url, None, check)


def _check_existing(url: str, login: str | None) -> None:
    import httpx

    credentials = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
    try:
        httpx.get(f"{url}/api/admin/version", headers=credentials, timeout=15).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BelowlineError(
            f"Cannot use the Prefect server: {first_line(error)}\n"
            "Check BELOWLINE_PREFECT_URL and BELOWLINE_PREFECT_LOGIN."
        ) from None


@contextmanager
def _own(
    project: Project, folder: Path, database_url: str, port: int | None, meanwhile: Sequence[str]
) -> Iterator[PrefectServer]:
    shared = SharedServer(folder)

    def start() -> None:
        with shared.exclusively():
            if not shared.is_running():
                own_database = _own_database(database_url)
                with _listener(folder, port) as listener:
                    _configure(project, folder, _url(folder), login)
                    shared.start(lambda alive: _spawn(folder, own_database, listener, alive))
            elif port is not None and not _url(folder).endswith(f":{port}"):
                raise BelowlineError(
                    f"Another command is using the UI at {_url(folder)}. "
                    "Leave --port out, or wait until it has ended."
                )

    def revive() -> None:
        with project.database():
            start()

    with shared.in_use():
        login = f"belowline:{stored_secret(folder / 'password')}"
        start()
        _configure(project, folder, _url(folder), login)
        server = PrefectServer(_url(folder), login, revive)
        with bar("starting Prefect"):
            _import_until_up(server, folder / "log", meanwhile)
        yield server


def _url(folder: Path) -> str:
    return f"http://127.0.0.1:{(folder / 'port').read_text()}"


def _listener(folder: Path, port: int | None) -> socket.socket:
    if port is not None:
        (folder / "port").write_text(str(port))
    listener = listening_socket(folder / "port", _USUAL_PORT)
    if port not in (None, listener.getsockname()[1]):
        listener.close()
        raise BelowlineError(f"Port {port} is taken. Name another, or leave --port out.")
    return listener


def _configure(project: Project, folder: Path, url: str, login: str) -> None:
    """The user's own Prefect profile, and any cloud account in it, is neither read nor changed."""
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    prefect = {
        "HOME": str(folder),
        "PROFILES_PATH": str(folder / "profiles.toml"),
        "API_URL": f"{url}/api",
        "API_AUTH_STRING": login,
        "SERVER_API_AUTH_STRING": login,
        "SERVER_API_CORS_ALLOWED_ORIGINS": url,
        "SERVER_EPHEMERAL_ENABLED": "false",
        "SERVER_ANALYTICS_ENABLED": "false",
        "SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "SERVER_UI_API_URL": "/api",
        "SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(_DAYS_TO_KEEP_RUNS * 24 * 3600),
        # With its five, each request to a server in trouble would take a minute.
        "CLIENT_MAX_RETRIES": "2",
        # In memory, a restart of the server would end the night that holds one.
        "SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "API_BLOCKS_REGISTER_ON_START": "false",
        "CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
        "RESULTS_PERSIST_BY_DEFAULT": "false",
        "LOGGING_EXTRA_LOGGERS": "belowline",
        "LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
        "LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "INTERNAL_LOGGING_LEVEL": "CRITICAL",
    }
    os.environ.update({f"PREFECT_{name}": value for name, value in prefect.items() if value})
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        BELOWLINE_HOME=str(project.folder),
        DO_NOT_TRACK="1",
        PYTHONSAFEPATH="1",
        no_proxy=",".join(filter(None, [no_proxy, "127.0.0.1"])),
    )


def _own_database(database_url: str) -> str:
    """Prefect keeps its records in a second database on the same server."""
    url = sqlalchemy_url(database_url)
    with connect(database_url) as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        name, quoted, exists = execute(
            connection,
            """SELECT name, quote_ident(name), name IN (SELECT datname FROM pg_database)
               FROM concat(left(current_database(), 55), '_prefect') AS name""",
        ).one()
        try:
            if not exists:
                execute(connection, f"CREATE DATABASE {quoted.replace('%', '%%')}")
        except sqlalchemy.exc.DBAPIError as error:
            raise BelowlineError(
                f"Prefect's database could not be made: {first_line(error)}\n"
                f"Have an administrator run: CREATE DATABASE {quoted} OWNER {url.username}"
            ) from error
    # asyncpg knows only these of libpq's options, one of them by another name.
    names = {
        "sslmode": "ssl",
        "host": "host",
        "port": "port",
        "user": "user",
        "password": "password",
    }
    query = {names[key]: value for key, value in url.query.items() if key in names}
    own = url.set(drivername="postgresql+asyncpg", database=name, query=query)
    return own.render_as_string(hide_password=False)


def _spawn(
    folder: Path, database: str, listener: socket.socket, alive: int
) -> subprocess.Popen[bytes]:
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "flows.server.child", str(listener.fileno())],
            cwd=folder,
            env=os.environ
            | {
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
                "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
            },
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno(), alive],
            start_new_session=True,
        )


def _import_until_up(server: PrefectServer, log: Path, modules: Sequence[str]) -> None:
    waiter = ThreadPoolExecutor(1)
    up = waiter.submit(_wait_for, server, log)
    waiter.shutdown(wait=False)
    import_module("prefect.flow_engine")
    for module in modules:
        if not up.done():
            import_module(module)
    up.result()


def _wait_for(server: PrefectServer, log: Path) -> None:
    """The socket is listening already, so this one request waits until the server is up."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"{server.url}/api/health", timeout=_SECONDS_TO_START).close()
    except OSError as error:
        raise BelowlineError(f"Prefect's server did not start. See {log}.") from error


def _send_what_is_queued() -> None:
    """Prefect would do this at exit, when the server is gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
