import re

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.projects import CHROMIUM, eventually
from tests.support.serving import serving

pytestmark = pytest.mark.operations


def test_the_schedule_fires_behind_a_password(cli):
    with serving(cli, "* * * * *") as served:
        assert httpx.post(f"{served.ui}/api/deployments/filter").status_code == 401
        deployments = {each["name"]: each for each in served.api.post("/deployments/filter").json()}
        assert deployments.keys() == {
            "nightly",
            "collect",
            "validate",
            "clean",
            "embed",
            "words",
            "classify",
            "topics",
            "report",
            "curves",
        }
        assert deployments["nightly"]["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"

        eventually(lambda: served.value("SELECT count(finished_at) FROM runs"), seconds=180)
        assert served.value("SELECT count(*) FROM predictions") == 300
        flow_run = served.value("SELECT prefect_run_id FROM runs WHERE id = 1")
        assert served.api.get(f"/flow_runs/{flow_run}").json()["auto_scheduled"]


@pytest.mark.skipif(not CHROMIUM, reason="the browser test needs Chromium on the PATH")
def test_nightly_is_started_in_the_browser(cli):
    with serving(cli, "0 3 29 2 *") as served, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page()
        page.set_default_timeout(60_000)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(served.ui)
        page.get_by_role("textbox").fill(served.login)
        page.get_by_role("button", name="Login").click()
        page.get_by_role("link", name="Deployments", exact=True).click()
        page.get_by_role("link", name="nightly").first.click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Custom run").click()
        expect(page.get_by_text("Learn from all comments afresh")).to_be_visible(timeout=60_000)
        assert served.value("SELECT count(*) FROM comments") == 0
        page.get_by_role("button", name="Submit").click()

        eventually(lambda: served.value("SELECT count(finished_at) FROM runs"), seconds=180)
        assert served.value("SELECT count(*) FROM predictions") == 300

        cli("run")
        for run in (1, 2):
            flow_run = served.value(f"SELECT prefect_run_id FROM runs WHERE id = {run}")
            page.goto(f"{served.ui}/runs/flow-run/{flow_run}?tab=Artifacts")
            expect(page.get_by_text(re.compile(f"Run {run} succeeded")).first).to_be_visible(
                timeout=60_000
            )
        [charts, *_] = served.api.post(
            "/artifacts/filter", json={"artifacts": {"key": {"any_": ["charts"]}}}
        ).json()
        page.goto(f"{served.ui}/artifacts/artifact/{charts['id']}")
        expect(page.locator("img[src^='data:image/png']").first).to_be_visible(timeout=60_000)
        assert [url for url in requested if not url.startswith((served.ui, "blob:", "data:"))] == []
