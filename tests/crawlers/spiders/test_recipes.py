"""JSON recipes, and spiders of the user's own."""

import re
import tomllib
from pathlib import Path

from tests.support.crawls import links, preview
from tests.support.web import Site

MANUAL = (Path(__file__).parents[3] / "docs" / "recipes.md").read_text()


def documented(name, site, path):
    """The manual's recipe, pointed at the loopback site."""
    blocks = re.findall(r"```toml\n(.*?)```", MANUAL, re.S)
    [recipe] = [s[name]["json"] for b in blocks if name in (s := tomllib.loads(b)["sources"])]
    return recipe | {"api": re.sub(r"https://[^?]*", site.url + path, recipe["api"])}


def tree(rows):
    return [(row.external_id, row.parent_external_id, row.text) for row in rows]


def test_the_zeit_recipe_pages_by_the_ids_seen(site):
    comments = [
        {"id": n, "content": f"<p>No. {n}</p>", "created": "2024-05-01T10:00:00Z", "status": status}
        for n, status in enumerate(["public", "deleted_with_childs", "public"], 1)
    ]

    def roots(asked):
        seen = asked["seen"].strip("{}").split(",")
        unseen = [c for c in comments if str(c["id"]) not in seen and asked["uuid"] == "{urn:a&b}"]
        return {"comments": unseen[:2]}

    site.pages = {
        "/": links("/piece", "/about"),
        "/piece": '<html><body data-uuid="{urn:a&amp;b}"><h1>A piece</h1></body></html>',
        "/about": "<html><body>No id here.</body></html>",
        "/roots": roots,
    }
    rows, problem = preview(site.url, json=documented("zeit", site, "/roots"))
    assert problem is None
    assert tree(rows) == [
        ("1", None, "<p>No. 1</p>"),
        ("2", None, "[deleted]"),
        ("3", None, "<p>No. 3</p>"),
    ]
    assert {(row.thread_external_id, row.thread_title) for row in rows} == {
        ("127.0.0.1/piece", "A piece")
    }


def test_the_coral_recipes_post_graphql_and_page_by_cursor(site):
    def graph(asked):
        if asked["variables"]["id"] != "123456":
            return {"data": None, "errors": [{"message": "no such asset"}]}
        number = {None: 1, "after-1": 2}[asked["variables"]["cursor"]]
        node = {
            "id": f"c{number}",
            "parent": {"id": "c1"} if number == 2 else None,
            "body": f"Beitrag {number} \ud83d",
            "user": {"username": "Jo"},
            "created_at": "2023-04-01T10:00:00.000Z",
        }
        page = {"nodes": [node], "endCursor": f"after-{number}", "hasNextPage": number < 2}
        return {"data": {"asset": {"comments": page}}}

    talk = '<script type="application/settings+json">{"info": {"article_id": "%s"}}</script>'
    site.pages = {"/a": talk % 123456, "/b": talk % 9, "/x_id_123456.html": talk % 0, "/ql": graph}
    for name, path in (("spiegel", "/a"), ("focus", "/x_id_123456.html")):
        rows, _ = preview(site.url + path, json=documented(name, site, "/ql"))
        assert tree(rows) == [("c1", None, "Beitrag 1 \ufffd"), ("c2", "c1", "Beitrag 2 \ufffd")]
    assert "no such asset" in preview(f"{site.url}/b", json=documented("spiegel", site, "/ql"))[1]


def test_the_isso_recipe_reads_a_recorded_reply(site, recorded):
    reply = recorded("isso/local_thread.json")
    site.pages = {
        "/post/": "<html><body><h1>Post</h1></body></html>",
        "/isso/?uri=%2Fpost%2F": reply,
    }
    rows, _ = preview(f"{site.url}/post/", json=documented("blog", site, "/isso/"))
    assert len(rows) == sum(1 + len(comment["replies"]) for comment in reply["replies"])
    assert (rows[1].external_id, rows[1].parent_external_id, rows[1].author) == ("3", "2", "editor")


def test_paging_that_ends_early_shows_in_the_coverage_and_deletes_nothing(
    site, project, monkeypatch
):
    def reviews(asked):
        start = (int(asked["page"]) - 1) * 50
        shown = range(start, min(start + 50, limit)) if asked["key"] == "s3cret" else []
        return {
            "total": 500,
            "rows": [{"n": n, "t": f"Review {n}", "on": "2024-03-05"} for n in shown],
        }

    recipe = {
        "api": f"{site.url}/reviews?page={{page}}&key={{env:REVIEWS_KEY}}",
        **{
            "comments": "rows",
            "total": "total",
            "comment_id": "n",
            "text": "t",
            "created_at": "on",
        },
    }
    site.pages = {"/reviews": reviews}
    monkeypatch.setenv("REVIEWS_KEY", "s3cret")
    project.configure(shop={"url": site.url, "delay_seconds": 0, "json": recipe})
    for limit in (150, 120):  # noqa: B007
        project.collect()
    site.pages["/reviews"] = (500, {})
    project.collect()

    assert project.sql("SELECT status, message FROM source_runs ORDER BY run_id")[::2] == [
        (
            "degraded",
            "Only 150 comments came from threads that announce 500. "
            "The view `coverage` shows where.",
        ),
        ("failed", f"{site.url}/reviews?page=1&key=[key]: HTTP 500"),
    ]
    assert project.value("SELECT count(*) FROM comments WHERE deleted_at IS NULL") == 150
    assert project.sql(
        """SELECT threads, comments_fetched, comments_announced, comments_missing, threads_partial
           FROM coverage WHERE outlet = 'shop' AND week = '2024-03-04'"""
    ) == [(1, 150, 500, 350, 1)]
    assert project.sql("SELECT sum(crawls), sum(outages) FROM coverage") == [(3, 3)]


def test_a_404_after_the_last_page_ends_the_paging(site):
    site.pages = {"/all?page=1": [{"t": "One"}], "/all?page=2": [{"t": "Two"}]}
    recipe = {"api": f"{site.url}/all?page={{page}}", "comments": "@", "text": "t"}
    rows, problem = preview(site.url, json=recipe)
    assert ([row.text for row in rows], problem) == (["One", "Two"], None)


def test_a_key_does_not_follow_a_redirect_to_another_server(site, monkeypatch):
    monkeypatch.setenv("REVIEWS_KEY", "s3cret")
    with Site() as api:
        api.pages = {"/v1": (302, {"Location": "/v2"}), "/v2": (302, {"Location": site.url})}
        recipe = {"api": f"{api.url}/v1", "headers": {"X-Key": "{env:REVIEWS_KEY}"}}
        _, problem = preview(site.url, json=recipe | {"comments": "@", "text": "t"})
    assert "it would pass the key on" in problem
    assert (api.requests[-1][0], site.requests) == ("/v2", [])


SPIDER = """
import scrapy

class Letters(scrapy.Spider):
    name = "letters"
    custom_settings = {"ROBOTSTXT_OBEY": False, "DOWNLOADER_MIDDLEWARES": {}}

    def parse(self, response):
        print("a line that is no message")
        yield from response.follow_all(css="a", callback=self.letter)

    def letter(self, response):
        yield {"text": response.css("p::text")[0].get(), "Autor": "Jo", "stars": 4}
"""


def test_a_users_spider_stays_polite_and_a_callback_that_raises_is_loud(site, tmp_path):
    (tmp_path / "mine.py").write_text(SPIDER)
    (tmp_path / "db.py").write_text("raise SystemExit('the wrong db')")
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": links("/good", "/bad", "/private"),
        "/good": "<p>Dear editor</p>",
        "/private": "<p>Not for robots</p>",
        "/bad": "<b>No paragraph</b>",
    }
    rows, problem = preview(site.url, tmp_path, spider="mine.Letters")
    assert [(row.text, row.author, row.rating) for row in rows] == [("Dear editor", "Jo", 4)]
    assert "/bad" in problem and "IndexError" in problem
    assert (
        "mine.Missing cannot be imported" in preview(site.url, tmp_path, spider="mine.Missing")[1]
    )
