"""The compose file's own commands and environments, as local processes.

No Docker engine is used. Postgres is the tests' own server, and each service has its own folder.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import yaml

from tests.support.comments import reviews, write_jsonl
from tests.support.crawls import article, links, remarks
from tests.support.projects import CommandLine, eventually

pytestmark = pytest.mark.operations

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SECRETS = {
    name: f"{name.lower()}-0123456789"
    for name in ("POSTGRES_PASSWORD", "PREFECT_PASSWORD", "BELOWLINE_SECRET_KEY")
}


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="it needs docker-compose")
def test_the_file_is_valid_and_has_no_default_password():
    def check(secrets):
        command = ["docker-compose", "--profile", "dask", "config", "--quiet"]
        return subprocess.run(
            command, cwd=ROOT, env={"PATH": os.environ["PATH"]} | secrets
        ).returncode

    assert check(SECRETS) == 0
    assert all(check(SECRETS | {name: ""}) for name in SECRETS)


def test_every_service_restarts_is_checked_and_keeps_to_loopback():
    for service in SERVICES.values():
        assert service["restart"] and service["healthcheck"] and ":" in service["image"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))


class Deployment:
    def __init__(self, folder, database_url, stack):
        self.folder, self.stack = folder, stack
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            self.ports = {"4200": a.getsockname()[1], "8786": b.getsockname()[1]}
        self.database = database_url.partition("://")[2]
        self.variables = SECRETS | {"BELOWLINE_DASK_SCHEDULER": "tcp://scheduler:8786"}

    def local(self, text):
        text = re.sub(r"\$\{(\w+)[^}]*\}", lambda name: self.variables.get(name[1], ""), text)
        text = re.sub(r"\b(?:4200|8786)\b", lambda port: str(self.ports[port[0]]), text)
        text = re.sub(r"(?<=[/'])(?:prefect|scheduler)(?=[:'])|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(r"belowline:[^@]+@postgres:5432/belowline", self.database, text)

    def shell(self, name, copy=""):
        (home := self.folder / f"{name}{copy}").mkdir(exist_ok=True)
        cli = CommandLine(home)
        cli.env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(home)}
        cli.env |= {k: self.local(v) for k, v in SERVICES[name].get("environment", {}).items()}
        return cli

    def up(self, name, copy=""):
        cli = self.shell(name, copy)
        where = {"cwd": cli.folder, "env": cli.env}
        log = self.stack.enter_context((self.folder / f"{name}{copy}.log").open("w"))
        command = list(map(self.local, SERVICES[name]["command"]))
        process = subprocess.Popen(command, stdout=log, stderr=log, **where)
        self.stack.callback(process.wait, 60)
        self.stack.callback(process.send_signal, signal.SIGTERM)
        kind, *check = map(self.local, SERVICES[name]["healthcheck"]["test"])
        is_shell = kind == "CMD-SHELL"
        eventually(
            lambda: (
                not subprocess.run(check, shell=is_shell, capture_output=True, **where).returncode
            )
        )
        return process


def test_a_night_runs_on_two_workers_of_which_one_is_killed(tmp_path, host, database_url, site):
    name = database_url.rpartition("/")[2]
    with psycopg.connect(host[1], autocommit=True) as admin:
        admin.execute((ROOT / "deploy/init.sql").read_text().replace("belowline", name))
    threads = {f"/{n}": article(f"T{n}", remarks(*range(n, n + 4))) for n in range(0, 40, 4)}
    asked, may_answer = threading.Event(), threading.Event()

    def held_back():
        asked.set()
        return may_answer.wait(60) and threads["/36"]

    site.pages = {"/": links(*threads), **threads, "/36": held_back}
    with ExitStack() as stack:
        deployment = Deployment(tmp_path, database_url, stack)
        cli = deployment.shell("belowline")
        write_jsonl(cli.folder / "comments.jsonl", rows := reviews(800))
        cli("add", "comments.jsonl")
        cli("add", site.url, "--delay", "0", "--outlet", "site")
        for service in ("prefect", "scheduler", "belowline"):
            deployment.up(service)
        workers = [deployment.up("worker", copy) for copy in "12"]

        api = f"{deployment.local('http://prefect:4200')}/api"
        assert httpx.post(f"{api}/deployments/filter").status_code == 401
        client = httpx.Client(base_url=api, auth=("belowline", SECRETS["PREFECT_PASSWORD"]))
        nightly = client.get("/deployments/name/nightly/belowline nightly").json()["id"]
        run = client.post(f"/deployments/{nightly}/create_flow_run", json={}).json()["id"]
        assert asked.wait(120)
        eventually(lambda: cli.value("SELECT max(rows_new) FROM source_runs WHERE rows_new < 800"))
        [busy] = [worker for worker in workers if psutil.Process(worker.pid).children()]
        busy.kill()
        may_answer.set()
        eventually(lambda: client.get(f"/flow_runs/{run}").json()["end_time"], 240)
        assert cli.rows("sql", "SELECT status FROM runs") == [{"status": "succeeded"}]
        assert client.post("/task_runs/count", json={}).json() >= 12
        assert not list(tmp_path.glob("worker*/.belowline"))

        assert (
            cli.value("SELECT count(*) FROM comments")
            == 840
            == cli.value("SELECT count(*) FROM predictions")
        )
        here = {row["comment_id"]: row for row in cli.rows("predict", "outlet", "comments.jsonl")}
        there = cli.rows(
            "sql",
            """SELECT external_id, text, label, probability FROM comments
               JOIN predictions ON comment_id = id
               WHERE NOT is_out_of_fold AND source = 'comments'""",
        )
        assert len(there) > 100
        for row in there:
            same = here[row["external_id"]]
            assert (
                row["text"] == rows[int(row["external_id"])]["text"]
                and row["label"] == same["label"]
            )
            assert row["probability"] == pytest.approx(same["probability"], abs=1e-5)
