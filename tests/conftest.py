"""Real servers for the tests: one Postgres and one Prefect a process, and a database a test."""

import itertools
import json
import os
import signal
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings

from db.connection import connect
from db.schema.migrations import migrate
from flows.project.folder import Project
from flows.server.launch import prefect_server
from tests.support.crawls import Nights
from tests.support.projects import CommandLine, InProcess
from tests.support.web import Site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("BELOWLINE_")]:
    del os.environ[name]

# A shell's background job inherits an ignored SIGINT, and would hand that on to every server.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These fixtures and marks stand for a server, an installation or real data.
NOT_QUICK = {"host", "cli", "site", "real_data", "shared"}
NOT_QUICK |= {"neural", "packaging", "operations", "upgrade"}
# The tests in these folders start servers of their own.
NEVER_QUICK = {"belowline", "db", "neural", "operations", "server", "upgrade"}
_database_numbers = itertools.count()


def pytest_configure(config):
    if config.option.markexpr == "quick":
        os.environ["OMP_NUM_THREADS"] = "1"  # The workers already fill the cores.


def pytest_ignore_collect(collection_path, config):
    if config.option.markexpr == "quick" and collection_path.name in NEVER_QUICK:
        return True
    return None


def pytest_itemcollected(item):
    if not NOT_QUICK & {*item.fixturenames, *(mark.name for mark in item.iter_markers())}:
        item.add_marker("quick")


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """The project whose servers the tests borrow."""
    project = Project(tmp_path_factory.mktemp("host"))
    with project.database() as url:
        yield project, url


@pytest.fixture(scope="session")
def prefect(host):
    with prefect_server(*host) as server:
        yield server


@pytest.fixture
def database_url(host, request):
    """An empty database. One for a project has the schema already, which saves migrating it."""
    name = f"test_{next(_database_numbers)}"
    has_schema = {"project", "connection"} & set(request.fixturenames)
    template = request.getfixturevalue("migrated") if has_schema else "template1"
    with psycopg.connect(host[1], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield f"{host[1].rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def migrated(host):
    with psycopg.connect(host[1], autocommit=True) as connection:
        connection.execute("CREATE DATABASE migrated")
    with connect(f"{host[1].rpartition('/')[0]}/migrated") as connection:
        migrate(connection)
    return "migrated"


@pytest.fixture
def connection(database_url):
    with connect(database_url) as connection:
        yield connection


@pytest.fixture
def project(prefect, database_url, tmp_path, monkeypatch):
    """A project whose flows run in this process, which saves each test the start-up."""
    monkeypatch.setenv("BELOWLINE_HOME", str(tmp_path))
    monkeypatch.setenv("BELOWLINE_DATABASE_URL", database_url)
    return InProcess(tmp_path, database_url)


@pytest.fixture
def cli(tmp_path):
    return CommandLine(tmp_path)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def nights(connection, tmp_path):
    return Nights(connection, tmp_path)


@pytest.fixture
def recorded(real_data):
    """Reads a reply that a real server gave."""
    return lambda name: json.loads((real_data.parent / "api" / name).read_text())


@pytest.fixture
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real comments in ../shared/data are not here")
    return folder
