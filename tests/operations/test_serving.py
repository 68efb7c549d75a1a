"""What `serve` does while nobody watches."""

import os
import signal
import threading
from contextlib import suppress

import httpx
import psutil
import psycopg
import pytest

from tests.support.comments import made_up, write_jsonl
from tests.support.projects import eventually
from tests.support.serving import NEVER, serving

pytestmark = pytest.mark.operations


def test_missed_nights_settings_a_cancel_and_dead_servers(cli, site):
    with serving(cli, NEVER) as served:
        os.kill(served.process.pid, signal.SIGSTOP)
        missed = [served.api.start("nightly", days_ago) for days_ago in (1, 2, 3)]
        os.kill(served.process.pid, signal.SIGCONT)
        ends = ["CANCELLED", "CANCELLED", "COMPLETED"]
        eventually(lambda: sorted(served.api.state_of(each) for each in missed) == ends)
        assert served.value("SELECT count(*) FROM runs") == 1

        settings = cli.folder / "belowline.toml"
        before, never_answered = settings.read_text(), threading.Event()
        site.pages = {"/": lambda: never_answered.wait(120) and ""}
        settings.write_text(
            f'{before}[sources."slow.site"]\nurl = "{site.url}"\n'
            f'[schedule.sources]\nfile = "{NEVER}"\n"slow.site" = "{NEVER}"\n'
        )
        eventually(lambda: served.api.deployments().keys() >= {"file", "slow_site"})
        assert served.api.deployments()["file"]["schedules"][0]["schedule"]["cron"] == NEVER
        write_jsonl(cli.folder / "comments.jsonl", made_up(600))
        quick = served.api.start("file")
        eventually(lambda: served.api.state_of(quick) == "COMPLETED")
        assert served.value("SELECT count(*) FROM predictions") == 600
        assert served.value("SELECT max(run_id) FROM models") == 1

        slow = served.api.start("slow_site")
        eventually(lambda: site.times_of("/"))
        children = psutil.Process(served.process.pid).children(recursive=True)
        [crawler] = [child for child in children if "crawlers.spiders.child" in child.cmdline()]
        served.api.post(f"/flow_runs/{slow}/set_state", json={"state": {"type": "CANCELLING"}})
        eventually(lambda: served.api.state_of(slow) == "CANCELLED")
        eventually(lambda: not crawler.is_running() or crawler.status() == "zombie")
        never_answered.set()
        settings.write_text(before.replace(NEVER, "5 4 29 2 *"))
        eventually(lambda: "file" not in served.api.deployments())
        assert (
            served.api.deployments()["nightly"]["schedules"][0]["schedule"]["cron"] == "5 4 29 2 *"
        )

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
        night = served.api.start("nightly")
        eventually(lambda: served.api.state_of(night) == "COMPLETED")


def test_after_a_power_cut_during_a_night_the_next_one_runs(cli):
    # Everything is killed, so `serving` is right to complain of how it ended.
    with pytest.raises(AssertionError, match="-9"), serving(cli, NEVER) as served:
        cut_short = served.api.start("nightly")
        eventually(lambda: served.value("SELECT count(*) FROM run_stages"))
        serve = psutil.Process(served.process.pid)
        for process in [serve, *serve.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with serving(cli, NEVER) as served:
        assert served.api.state_of(cut_short) == "CRASHED"
        night = served.api.start("nightly")
        eventually(lambda: served.api.state_of(night) in ("COMPLETED", "CANCELLED"))
        assert served.value("SELECT count(*) FROM predictions") == 300
