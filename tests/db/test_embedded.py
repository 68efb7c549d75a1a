import os
import signal
import socket

import psycopg
import pytest

from db.server.embedded import EmbeddedPostgres
from tests.support.projects import CommandLine, eventually


def test_two_first_commands_at_once_in_an_awkward_private_folder(tmp_path):
    folder = tmp_path / "with spaces, 'quotes' & ü" / ("long" * 40)
    folder.mkdir(parents=True, mode=0o700)
    cli = CommandLine(folder)
    both = [cli.start("sql", "SELECT count(*) FROM comments", "--format", "csv") for _ in range(2)]
    assert [process.communicate()[0] for process in both] == ["count\n0\n"] * 2
    assert folder.stat().st_mode & 0o777 == 0o700
    assert cli.processes_left() == []


def test_the_server_outlives_all_but_its_last_user_and_wants_a_password(tmp_path):
    server = EmbeddedPostgres(tmp_path / "postgres")
    with server.running() as url:
        with server.running():
            pass
        with psycopg.connect(url) as connection:
            assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
            words = connection.execute("SELECT to_tsvector('simple', '„Grüße“')::text").fetchone()
            assert words == ("'grüße':1",)
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(url, password="wrong")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)


def test_a_killed_command_leaves_no_server_behind(cli):
    sleeper = cli.start("sql", "SELECT pg_sleep(60)")
    eventually(lambda: (cli.folder / ".belowline/postgres/server.pid").exists())
    sleeper.kill()
    sleeper.communicate()
    eventually(lambda: not cli.processes_left())
    assert cli.value("SELECT 1") == 1


def test_a_killed_server_is_started_again_with_its_data(tmp_path):
    server = EmbeddedPostgres(tmp_path / "postgres")
    with server.running() as url:
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7")
        os.kill(int((server.folder / "server.pid").read_text()), signal.SIGKILL)
        with server.running() as again, psycopg.connect(again) as connection:
            assert connection.execute("TABLE kept").fetchone() == (7,)


def test_the_port_is_kept_unless_it_is_taken(tmp_path):
    server = EmbeddedPostgres(tmp_path / "postgres")
    with server.running() as first:
        pass
    with server.running() as second:
        assert second == first
    port = int((server.folder / "port").read_text())
    with socket.create_server(("127.0.0.1", port)), server.running() as third:
        assert third != first
