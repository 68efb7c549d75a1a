"""What every spider promises. A new platform needs a mock here, of the same small site."""

import json
from pathlib import Path

import pytest
import scrapy

from crawlers.engine.messages import CommentBatch
from crawlers.ingest.crawl_process import Crawl
from crawlers.ingest.site_reader import row_maker, rows_of
from crawlers.records.sources import Source
from crawlers.spiders.detection import SPIDERS
from crawlers.spiders.platforms import PLATFORMS
from tests.support.crawls import article, links, remarks
from tests.support.wordpress import mock_api

KEY = "the-users-key"
DATE = "2024-03-01T10:00:00"
# Each thread has these comments, and shows two on a page where its platform has pages.
THREADS = {1: list(range(9001, 9013)), 2: [9021, 9022], 3: [9031, 9032]}
IDS = sorted(str(number) for numbers in THREADS.values() for number in numbers)


def page_of(thread, start):
    """Returns the comments from `start` on, and where the next page starts, if there is one."""
    numbers, end = THREADS[int(thread)], int(start) + 2
    return numbers[int(start) : end], end if end < len(numbers) else None


def html(site):
    def thread_page(thread):
        def page(asked):
            numbers, end = page_of(thread, asked.get("start", 0))
            onward = f'<a rel="next" href="?start={end}">Next</a>' if end else ""
            return article(f"T{thread}", remarks(*(n - 9000 for n in numbers)), foot=onward)

        return page

    threads = {f"/{thread}": thread_page(thread) for thread in THREADS}
    site.pages = {"/": links(*threads), **threads}
    return {"url": site.url}


def css(site):
    recipe = {"threads": "li a", "next_page": "a[rel=next]", "comment": "li", "text": "p"}
    recipe |= {"comment_id": "::attr(id)", "author": "b", "created_at": ".date"}
    return html(site) | {"css": recipe}


def json_recipe(site):
    def api(asked):
        numbers, _ = page_of(asked["path"][1:], asked["start"])
        return [{"id": n, "by": "Jo", "at": DATE, "text": f"No. {n}"} for n in numbers]

    site.pages = {f"/{thread}": article(f"T{thread}", []) for thread in THREADS}
    site.pages |= {"/": links(*site.pages), "/api": api, "/api?path=%2F&start=0&key=" + KEY: []}
    recipe = {"api": site.url + "/api?path={article_path}&start={offset}&key={env:SITE_KEY}"}
    recipe |= {"comments": "@", "comment_id": "id", "author": "by", "created_at": "at"}
    return {"url": site.url, "json": recipe | {"text": "text"}}


def discourse(site):
    def serve(topic):
        def posts(start):
            post = {"username": "jo", "created_at": f"{DATE}Z", "cooked": "Hi", "post_type": 1}
            numbered = enumerate(page_of(topic, start)[0], int(start) + 1)
            return {
                "post_stream": {"posts": [post | {"id": n, "post_number": p} for p, n in numbered]}
            }

        about = {"title": "T", "slug": "t", "posts_count": len(THREADS[topic])}
        site.pages[f"/t/{topic}.json"] = about | posts(0)
        site.pages[f"/t/{topic}/posts.json"] = lambda asked: posts(asked["post_number"])
        return about | {"id": topic}

    site.pages["/"] = '<meta name="generator" content="Discourse 3.2">'
    site.pages["/latest.json"] = {"topic_list": {"topics": list(map(serve, THREADS))}}
    return {"url": site.url}


def disqus(site):
    posts = [
        {"id": str(n), "parent": None, "author": {"name": "Jo"}, "createdAt": DATE, "message": "Hi"}
        | {"isApproved": True, "isSpam": False, "isDeleted": False, "thread": str(thread)}
        for thread, numbers in THREADS.items()
        for n in numbers
    ]

    def listed(asked):
        shown = [post for post in posts if asked.get("thread") in (None, post["thread"])]
        end = int(asked.get("cursor", 0)) + 2
        cursor = {"next": str(end), "hasNext": end < len(shown)}
        return {"code": 0, "cursor": cursor, "response": shown[end - 2 : end]}

    site.pages = {"/forums/listPosts.json": listed, "/threads/listPosts.json": listed}
    return {"url": "https://gazette.disqus.com", "api_url": site.url}


def hackernews(site):
    for n in map(int, IDS):  # A story comes in one reply, so each comment gets a story of its own.
        comment = {"id": n, "parent_id": -n, "author": "jo", "created_at": f"{DATE}Z", "text": "Hi"}
        site.pages[f"/items/{-n}"] = {"id": -n, "type": "story", "children": [comment]}
    hits = [{"objectID": f"-{n}", "num_comments": 1, "created_at_i": 1} for n in IDS]
    site.pages["/search_by_date"] = {"hits": hits}
    return {"url": "https://news.ycombinator.com/", "api_url": site.url}


def wordpress(site):
    mock_api(site, {n: post for post, numbers in THREADS.items() for n in numbers}, page_size=2)
    return {"url": site.url}


def youtube(site):
    def videos(asked):
        about = {"title": "T", "channelId": "UC", "channelTitle": "C", "publishedAt": f"{DATE}Z"}
        counts = {
            video: {"commentCount": len(THREADS[int(video)])} for video in asked["id"].split(",")
        }
        return {"items": [{"id": v, "snippet": about, "statistics": c} for v, c in counts.items()]}

    def threads(asked):
        numbers, end = page_of(asked["videoId"], asked.get("pageToken", 0))
        about = {"authorDisplayName": "Jo", "publishedAt": f"{DATE}Z", "textDisplay": "Hi"}
        tops = [{"id": str(n), "snippet": about} for n in numbers]
        items = [{"snippet": {"topLevelComment": top, "totalReplyCount": 0}} for top in tops]
        return {"items": items, "nextPageToken": end}

    playlist = {"items": [{"contentDetails": {"videoId": str(video)}} for video in THREADS]}
    site.pages = {"/playlistItems": playlist, "/videos": videos, "/commentThreads": threads}
    return {"url": "https://www.youtube.com/playlist?list=PL1", "api_url": site.url}


MOCKS = {
    mock.__name__: mock for mock in (html, css, discourse, disqus, hackernews, wordpress, youtube)
}
MOCKS["json"] = json_recipe


class Crawls:
    """Keeps the visits and the rows of one source, as Postgres would."""

    def __init__(self, settings):
        self.settings, self.visits, self.rows = settings, {}, {}

    def night(self, **caps):
        source = Source.model_validate(self.settings | {"delay_seconds": 0} | caps)
        maker = row_maker("site", source, lambda name: name)
        stored = [visit | {"comments": self._count(visit)} for visit in self.visits.values()]
        with Crawl(source, Path(), "crawl", json.loads(json.dumps(stored))) as crawl:
            chosen, *batches, report = messages = list(crawl)
        assert KEY not in repr(messages)
        assert {type(batch) for batch in batches} == {CommentBatch}
        threads = [thread for batch in batches for thread in batch.threads]
        rows = [row for thread in threads for row in rows_of(thread, maker)[0]]
        self.rows |= {row.external_id.removeprefix("comment-"): row for row in rows}
        self.visits |= {visit.key: vars(visit) for batch in batches for visit in batch.visits}
        return chosen, rows, report

    def _count(self, visit):
        return sum(row.thread_external_id == visit["thread_id"] for row in self.rows.values())


@pytest.fixture(params=SPIDERS)
def name(request, monkeypatch):
    for variable in ("YOUTUBE_API_KEY", "DISQUS_API_KEY", "SITE_KEY"):
        monkeypatch.setenv(variable, KEY)
    return request.param


def test_each_platform_has_a_scrapy_spider_of_its_name():
    assert SPIDERS.keys() == {*PLATFORMS, "html", "css", "json"}
    for spider in SPIDERS.values():
        assert issubclass(spider, scrapy.Spider)
        assert spider.thread_kind in spider.kinds


def test_a_spider_gives_each_comment_once_with_its_fields(name, site):
    crawls = Crawls(MOCKS[name](site))
    chosen, rows, report = crawls.night()
    assert (chosen.title, report.problems, report.cap) == (SPIDERS[name].title, [], None)
    assert (sorted(crawls.rows), len(rows)) == (IDS, len(IDS))
    for row in rows:
        assert row.thread_external_id and row.author and row.text and not row.problem
        assert row.created_at.date().isoformat() == "2024-03-01"
    assert not any(visit["is_due"] for visit in crawls.visits.values())
    paths = site.take_paths()
    assert report.requests == len(paths) == len(set(paths))


def test_a_capped_spider_goes_on_from_its_stored_visits(name, site):
    crawls = Crawls(MOCKS[name](site))
    report = crawls.night(max_pages=7)[-1]
    assert (report.problems, report.cap) == ([], "It reached max_pages = 7")
    assert 0 < len(crawls.rows) < len(IDS)
    # Every other visit is stored under the field names of belowline's first release.
    for visit in list(crawls.visits.values())[1::2]:
        visit.update(
            signs=visit.pop("versions"), mark=visit.pop("checkpoint"), rest=visit.pop("paging")
        )
    report = crawls.night()[-1]
    assert (sorted(crawls.rows), report.problems, report.cap) == (IDS, [], None)
