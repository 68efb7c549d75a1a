"""Kills and a full disk. KILLS=50 adds that many kills at random moments."""

import os
import random
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import psycopg
import pytest

from flows.project.folder import Project
from tests.support.comments import reviews, write_jsonl
from tests.support.projects import eventually

pytestmark = pytest.mark.operations

STAGES = ["collect", "validate", "clean", "embed", "words", "classify", "topics", "report"]
BATCH = 400


def ask(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()


def stage_now(url):
    running = "SELECT max(run_id), max(stage) FROM run_stages WHERE status = 'running'"
    return ask(url, running)[0]


def grow(cli, batches):
    rows = reviews(batches * BATCH)
    write_jsonl(cli.folder / "comments.jsonl", rows)
    return rows


def assert_as_after_a_clean_run(cli, url, rows):
    assert "Waiting" not in cli("run").stderr
    stored = ask(url, "SELECT external_id, text, rating FROM comments ORDER BY external_id::int")
    assert stored == [(row["comment_id"], row["text"], row["rating"]) for row in rows]
    counts = (
        "SELECT count(*), count(DISTINCT comment_id), count(DISTINCT model_id) FROM predictions"
    )
    assert ask(url, counts) == [(len(rows), len(rows), 1)]
    assert ask(url, "SELECT sum(comments) FROM topics") == ask(
        url, "SELECT count(*) FROM comment_topics"
    )
    assert ask(url, "SELECT count(DISTINCT comment_id) FROM comment_topics") == [(len(rows),)]
    assert ask(url, "SELECT sum(count) FROM word_usage") == [(16 * len(rows),)]


@contextmanager
def watching_predictions(url):
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psycopg.OperationalError):
                seen.update(ask(url, "SELECT count(DISTINCT model_id) FROM predictions")[0])

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert seen - {0} == {1}


@pytest.fixture
def url(cli):
    """Postgres and Prefect stay up, as they do under `serve`."""
    grow(cli, 1)
    cli("add", "comments.jsonl")
    with Project(cli.folder).database() as url, watching_predictions(url):
        yield url


def test_a_kill_in_any_stage_or_of_postgres_needs_no_repair(cli, url):
    rng = random.Random(0)
    rows = grow(cli, 2)
    for stage in STAGES:
        last = ask(url, "SELECT coalesce(max(id), 0) FROM runs")[0][0]
        with cli.start("run", "--retrain") as run:
            while (now := stage_now(url))[1] != stage or now[0] <= last:
                assert run.poll() is None, stage
            time.sleep(rng.random() / 20)
            run.kill()
        rows = grow(cli, len(rows) // BATCH + (stage in ("collect", "embed")))
    assert_as_after_a_clean_run(cli, url, rows)

    rows = grow(cli, 12)
    with cli.start("run") as run:
        eventually(lambda: stage_now(url)[1] == "clean")
        os.kill(int((cli.folder / ".belowline/postgres/server.pid").read_text()), signal.SIGKILL)
        assert "Traceback" not in run.communicate(timeout=300)[1]
    with Project(cli.folder).database():
        assert_as_after_a_clean_run(cli, url, rows)


@pytest.mark.skipif(not os.environ.get("KILLS"), reason="set KILLS to their number")
def test_kills_at_random_moments(cli, url):
    """Only those count that land within a stage."""
    wanted = int(os.environ["KILLS"])
    rng, hit = random.Random(wanted), []
    latest = "SELECT coalesce(max(id), 0) FROM runs"
    while len(hit) < wanted:
        rows, last = grow(cli, 2 + len(hit) // 2), ask(url, latest)
        with cli.start("run", "--retrain") as run:
            eventually(lambda last=last: ask(url, latest) != last)
            time.sleep(rng.uniform(0, 5))
            stage = stage_now(url)[1]
            run.kill()
        hit += [stage] if stage else []
        if stage and (len(hit) % 10 == 0 or len(hit) == wanted):
            assert_as_after_a_clean_run(cli, url, rows)
    print("killed in", {stage: hit.count(stage) for stage in set(hit)})


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", tmp_path]).returncode:
        pytest.skip("only root can mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_is_named_and_the_next_run_goes_on(small_disk, cli):
    grow(cli, 1)
    cli("run", "comments.jsonl")
    rows = grow(cli, 20)
    free = os.statvfs(small_disk)
    (ballast := small_disk / "ballast").write_bytes(bytes(free.f_bavail * free.f_bsize - 6_000_000))
    failed = cli("run", expect=1)
    assert "space" in (failed.stdout + failed.stderr)
    ballast.unlink()
    with Project(cli.folder).database() as url:
        assert_as_after_a_clean_run(cli, url, rows)
