"""What `serve` does while nobody watches."""

import os
import signal
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import psycopg
import pytest

from tests.support.comments import made_up, write_jsonl
from tests.support.projects import eventually
from tests.support.serving import serving

pytestmark = pytest.mark.operations

NEVER = "0 3 29 2 *"


def deployments(served):
    return {each["name"]: each for each in served.api.post("/deployments/filter").json()}


def start(served, name, days_ago=0):
    moment = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": moment}}
    address = f"/deployments/{deployments(served)[name]['id']}/create_flow_run"
    return served.api.post(address, json={"state": state}).json()["id"]


def state_of(served, flow_run):
    return served.api.get(f"/flow_runs/{flow_run}").json().get("state_type")


def test_missed_nights_settings_a_cancel_and_dead_servers(cli, site):
    with serving(cli, NEVER) as served:
        os.kill(served.process.pid, signal.SIGSTOP)
        missed = [start(served, "nightly", days_ago) for days_ago in (1, 2, 3)]
        os.kill(served.process.pid, signal.SIGCONT)
        ends = ["CANCELLED", "CANCELLED", "COMPLETED"]
        eventually(lambda: sorted(state_of(served, each) for each in missed) == ends)
        assert served.value("SELECT count(*) FROM runs") == 1

        settings = cli.folder / "belowline.toml"
        before, never_answered = settings.read_text(), threading.Event()
        site.pages = {"/": lambda: never_answered.wait(120) and ""}
        settings.write_text(
            f'{before}[sources."slow.site"]\nurl = "{site.url}"\n'
            f'[schedule.sources]\nfile = "{NEVER}"\n"slow.site" = "{NEVER}"\n'
        )
        eventually(lambda: deployments(served).keys() >= {"file", "slow_site"})
        assert deployments(served)["file"]["schedules"][0]["schedule"]["cron"] == NEVER
        write_jsonl(cli.folder / "comments.jsonl", made_up(600))
        quick = start(served, "file")
        eventually(lambda: state_of(served, quick) == "COMPLETED")
        assert served.value("SELECT count(*) FROM predictions") == 600
        assert served.value("SELECT max(run_id) FROM models") == 1

        slow = start(served, "slow_site")
        eventually(lambda: site.times_of("/"))
        children = psutil.Process(served.process.pid).children(recursive=True)
        [crawler] = [child for child in children if "crawlers.engine.child" in child.cmdline()]
        served.api.post(f"/flow_runs/{slow}/set_state", json={"state": {"type": "CANCELLING"}})
        eventually(lambda: state_of(served, slow) == "CANCELLED")
        eventually(lambda: not crawler.is_running() or crawler.status() == "zombie")
        never_answered.set()
        settings.write_text(before.replace(NEVER, "5 4 29 2 *"))
        eventually(lambda: "file" not in deployments(served))
        assert deployments(served)["nightly"]["schedules"][0]["schedule"]["cron"] == "5 4 29 2 *"

        # Prefect prunes when it starts, so its death is also the moment to see that.
        with psycopg.connect(f"{served.database}_prefect") as records:
            records.execute(
                "UPDATE flow_run SET end_time = now() - interval '31 days' WHERE id = %s", [quick]
            )
        for server in ("prefect", "postgres"):
            pid_file = cli.folder / ".belowline" / server / "server.pid"
            os.kill(int(pid := pid_file.read_text()), signal.SIGKILL)
        eventually(lambda: pid_file.read_text() != pid)

        def is_pruned():
            with suppress(httpx.TransportError):
                return served.api.get(f"/flow_runs/{quick}").status_code == 404

        eventually(is_pruned)
        night = start(served, "nightly")
        eventually(lambda: state_of(served, night) == "COMPLETED")


def test_after_a_power_cut_during_a_night_the_next_one_runs(cli):
    # Everything is killed, so `serving` is right to complain of how it ended.
    with pytest.raises(AssertionError, match="-9"), serving(cli, NEVER) as served:
        cut_short = start(served, "nightly")
        eventually(lambda: served.value("SELECT count(*) FROM run_stages"))
        serve = psutil.Process(served.process.pid)
        for process in [serve, *serve.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with serving(cli, NEVER) as served:
        assert state_of(served, cut_short) == "CRASHED"
        night = start(served, "nightly")
        eventually(lambda: state_of(served, night) in ("COMPLETED", "CANCELLED"))
        assert served.value("SELECT count(*) FROM predictions") == 300
