"""What a person does in the Prefect UI while `serve` runs, and what it then shows."""

import signal
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.comments import made_up, write_jsonl
from tests.support.crawls import article, remarks
from tests.support.prefect_api import PrefectApi
from tests.support.projects import eventually
from tests.support.serving import NEVER, serving

pytestmark = pytest.mark.operations


def add_held_site(cli, served, site):
    """Adds a source whose page is answered only while the returned event is set."""
    answering = threading.Event()
    site.pages["/"] = lambda: answering.wait(120) and article("News", remarks(1, 2, 3))
    with (cli.folder / "belowline.toml").open("a") as settings:
        settings.write(f'[sources.held]\nurl = "{site.url}/"\ndelay_seconds = 0\n')
    eventually(lambda: offered_sources(served) == ["file", "held"])
    return answering


def offered_sources(served):
    form = served.api.deployments()["nightly"]["parameter_openapi_schema"]
    return form["properties"]["sources"]["items"]["enum"]


def start_until_it_crawls(served, site, deployment, **fields):
    site.take_paths()
    flow_run = served.api.start(deployment, **fields)
    eventually(lambda: site.times_of("/"))
    return flow_run


def test_a_run_waits_its_turn_and_states_stay_true(cli, site):
    with serving(cli) as served:
        api, answering = served.api, add_held_site(cli, served, site)
        (cli.folder / "comments.jsonl").unlink()
        manual = start_until_it_crawls(served, site, "collect", name="my-trial")
        due = api.start("collect")
        eventually(lambda: api.flow_run(due)["state_name"] == "AwaitingConcurrencySlot")
        answering.set()
        eventually(lambda: api.state_of(due) == "FAILED")
        assert served.value("SELECT count(*) FROM runs") == 2
        assert api.flow_run(manual)["name"] == "my-trial"
        log = api.log(flow_run=manual)
        assert "comments.jsonl" in log and "Traceback" not in log, log
        states = {task["name"]: task["state_name"] for task in api.tasks(manual)}
        assert states == {"file": "Failed", "held": "Completed"}

        write_jsonl(cli.folder / "comments.jsonl", made_up(20))
        answering.clear()
        night = start_until_it_crawls(served, site, "nightly", parameters={"recrawl": True})
        details = {"pause_reschedule": True}  # This is what the UI's button sends.
        paused = {"type": "PAUSED", "name": "Suspended", "state_details": details}
        api.post(f"/flow_runs/{night}/set_state", json={"state": paused})
        answering.set()
        eventually(lambda: api.still_running() == [])
        assert api.state_of(night) == "PAUSED"
        api.post(f"/flow_runs/{night}/resume", json={})
        eventually(lambda: api.state_of(night) == "COMPLETED")
        assert served.value("SELECT count(*) FROM comments") == 23

        answering.clear()
        cut_short = start_until_it_crawls(served, site, "nightly", parameters={"recrawl": True})
    answering.set()
    with serving(cli) as served:
        assert served.api.state_of(cut_short) in ("CRASHED", "CANCELLED")
        assert served.api.still_running() == []


def test_schedules_across_clock_changes_paused_and_mistyped(cli):
    with serving(cli) as served:
        api, settings = served.api, cli.folder / "belowline.toml"
        # In Helsinki, the default 3 a.m. is missing from one night, and comes twice in another.
        before = settings.read_text().replace(NEVER, "0 3 * 3,10 *")
        settings.write_text(before := before.replace("Asia/Tokyo", "Europe/Helsinki"))

        def nightly():
            return api.deployments()["nightly"]

        eventually(lambda: nightly()["schedules"][0]["schedule"]["timezone"] == "Europe/Helsinki")
        for month in (3, 10):
            start, end = f"2050-{month:02}-24T12:00:00Z", f"2050-{month:02}-31T12:00:00Z"
            span = {"start_time": start, "end_time": end, "min_runs": 20}
            api.post(f"/deployments/{nightly()['id']}/schedule", json=span).raise_for_status()
            within = {"expected_start_time": {"after_": start, "before_": end}}
            times = [run["expected_start_time"] for run in api.found("flow_runs", flow_runs=within)]
            local = [
                datetime.fromisoformat(t).astimezone(ZoneInfo("Europe/Helsinki")) for t in times
            ]
            assert sorted(moment.day for moment in local) == list(range(25, 32)), local
            assert {moment.hour for moment in local} <= {3, 4}

        schedule = f"/deployments/{nightly()['id']}/schedules/{nightly()['schedules'][0]['id']}"
        api.patch(schedule, json={"active": False}).raise_for_status()
        eventually(lambda: "The schedule of `nightly` is paused" in cli("status").stdout)

        settings.write_text(before.replace("0 3 * 3,10 *", "every night"))
        invalid = {"state": {"name": {"any_": ["Invalid"]}}}
        [shown] = eventually(lambda: api.found("flow_runs", flow_runs=invalid))
        assert "'every night' is not a cron line" in shown["state"]["message"]
        assert "is not a cron line" in nightly()["description"]
        settings.write_text(before)
        eventually(lambda: nightly()["description"].startswith("Collects new comments"))
        assert not nightly()["schedules"][0]["active"]


def test_a_prefect_server_of_your_own(cli, prefect):
    write_jsonl(cli.folder / "comments.jsonl", made_up(20))
    cli.env |= {"BELOWLINE_PREFECT_URL": prefect.url, "BELOWLINE_PREFECT_LOGIN": "wrong:password"}
    assert "Cannot use the Prefect server" in cli("run", "comments.jsonl", expect=1).stderr
    cli.env["BELOWLINE_PREFECT_LOGIN"] = prefect.login
    serve = cli.start("serve")
    try:
        assert serve.stdout.readline().split()[-1] == prefect.url
        with PrefectApi(prefect.url, prefect.login) as api:
            night = api.start(f"{cli.folder.name} nightly")
            eventually(lambda: api.state_of(night) == "COMPLETED")
        assert cli.value("SELECT count(*) FROM comments") == 20
    finally:
        serve.send_signal(signal.SIGINT)
        said = "".join(serve.communicate(timeout=90))
    assert serve.returncode == 0 and prefect.login not in said
    assert not (cli.folder / ".belowline/prefect/server.pid").exists()
