"""Trouble that a night gets over by itself, and whom it tells when it does not."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from db.queries import comments
from flows.runtime.pool import in_order, local_pool
from tests.support.comments import made_up


def test_a_night_outlives_the_loss_of_its_connection(project, monkeypatch):
    save, losses = comments.save, ["SELECT pg_terminate_backend(pg_backend_pid())"]

    def save_or_lose(connection, *rest):
        save(connection, *rest)
        if losses:
            connection.exec_driver_sql(losses.pop())

    monkeypatch.setattr(comments, "save", save_or_lose)
    assert project.night(made_up(50)).status == "succeeded"
    assert project.sql("SELECT status FROM runs ORDER BY id") == [("failed",), ("succeeded",)]
    assert project.value("SELECT count(*) FROM comments") == 50


def test_batches_go_on_here_when_a_worker_is_killed():
    ending = f"(os := __import__('os')).getpid() == {os.getpid()} or os._exit(1)"
    work = [f"({ending}) and 2 * {n}" for n in range(6)]
    with local_pool(len(work)) as pool:
        assert [result for _, result in in_order(eval, work, pool)] == [0, 2, 4, 6, 8, 10]


def test_a_bad_night_calls_the_webhook_and_a_good_one_does_not(project, monkeypatch):
    calls = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(500)

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("BELOWLINE_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/hook")
        project.write(made_up(5), "<!here>.jsonl")
        assert project.night().status == "succeeded" and calls == []
        (project.folder / "<!here>.jsonl").unlink()
        assert project.night().status == "failed"
        server.shutdown()
    [call] = calls
    assert (call["status"], call["run_id"]) == ("failed", 2) and "&lt;!here&gt;" in call["text"]


def test_a_mistake_saved_during_a_run_does_not_undo_it(project, monkeypatch):
    project.write(made_up(20))
    project.collect()
    project.write(made_up(40))
    save = comments.save

    def save_and_mistype(*arguments):
        save(*arguments)
        (project.folder / "belowline.toml").write_text("[schedule")

    monkeypatch.setattr(comments, "save", save_and_mistype)
    project.collect()
    assert project.sql("SELECT DISTINCT status FROM runs") == [("succeeded",)]


@pytest.mark.parametrize(
    ("broken", "stage"),
    [
        ("db.queries.sources.begin", "collect"),
        ("db.queries.rejects.save_findings", "validate"),
        ("flows.classify.lifecycle.only_score", "classify"),
    ],
)
def test_a_task_that_breaks_off_fails_its_stage_by_name(project, monkeypatch, broken, stage):
    from flows.nightly import follow
    from flows.runtime.orchestration import result_of

    project.write(made_up(90))
    project.collect()
    project.classify()
    project.write(made_up(95))
    monkeypatch.setattr(broken, lambda *_: 1 / 0)
    summary = result_of(follow(return_state=True))
    assert summary.status == "failed"
    [line] = [line for line in summary.attention if "ZeroDivisionError" in line]
    assert line.startswith(f"{stage}: ")
