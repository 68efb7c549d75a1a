import html
import re

import pytest
from playwright.sync_api import sync_playwright

from belowline.cli.runs import report
from tests.support.comments import reviews
from tests.support.projects import CHROMIUM, command

HOSTILE = "</script><script>alert(1)</script><img src=//evil.example/x onerror=alert(2)>{{7*7}}"


def test_an_empty_project_has_a_report_that_says_what_to_do(project):
    report(None)
    assert "There is no source yet" in (project.folder / "belowline-report.html").read_text()


@pytest.mark.skipif(not CHROMIUM, reason="the browser test needs Chromium on the PATH")
def test_the_report_draws_offline_and_text_stays_text(project):
    from prefect.artifacts import Artifact

    rows = reviews(900)
    for row in rows:
        row["text"] += f" `{HOSTILE}`"
        row["thread_title"] = HOSTILE
        row["labels"] = {f"'{HOSTILE}%s": HOSTILE if row["rating"] == 1 else "fine"}
        row["outlet"] = HOSTILE if row["outlet"] == "north" else "south"
    project.night(rows)
    assert (
        "data:image/png" in Artifact.get("charts").data
        and "alert" not in Artifact.get("charts").data
    )
    project.sql("UPDATE topics SET name = %s WHERE id = 1", HOSTILE)
    [(deleted, text)] = project.sql("SELECT comment_id, text FROM typical_comments LIMIT 1")
    project.sql("UPDATE internal.comments SET deleted_at = now() WHERE id = %s", deleted)
    assert command("curves", "outlet") == 0
    report(path := project.folder / "shared.html")
    source = path.read_text()
    assert text[:60] not in re.sub("</?mark>", "", source)
    for query in re.findall(r"(?s)<summary>SQL</summary><pre>(.*?)</pre>", source):
        assert project.sql(html.unescape(query))

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        trouble = []
        page.on(
            "request", lambda request: request.url == path.as_uri() or trouble.append(request.url)
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".chart canvas").count() == page.locator(".chart").count() >= 18
        assert HOSTILE in page.locator("h4").all_inner_texts()

        word_map = page.locator("figure", has_text="Word map").locator("canvas")
        pictures = {word_map.screenshot()}
        page.get_by_role("searchbox").fill("WIFI")
        page.wait_for_timeout(200)
        pictures.add(word_map.screenshot())
        word_map.hover()
        page.mouse.wheel(0, -600)
        page.wait_for_timeout(200)
        assert len(pictures | {word_map.screenshot()}) == 3
        page.locator("figure", has_text="Classifiers").locator("canvas").first.hover()
        assert trouble == [] and page.locator("img").count() == 0
