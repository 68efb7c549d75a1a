"""The frontier, with a spider that uses nothing but Scrapy's own ways of making requests."""

from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.settings import Settings
from scrapy.statscollectors import MemoryStatsCollector

from crawlers.engine.frontier import Frontier, Link, Visit
from crawlers.engine.items import ThreadItem
from crawlers.engine.messages import CommentBatch, decode, encode
from crawlers.engine.scheduler import FrontierScheduler
from crawlers.engine.spider import CommentSpider
from crawlers.records.sources import Source

SITE = "https://gazette.example"
PAGES = {
    "/": '<a class="thread" href="/a">A</a>',
    "/a": '<p>One</p><a class="next" href="/a2">2</a>',
    "/a2": '<p>Two</p><a class="next" href="/a">1</a>',
    "/title": "<h1>Ferries</h1>",
}


class GazetteSpider(CommentSpider):
    name = "gazette"
    kinds = ("index", "thread")
    thread_kind = "thread"

    def parse_index(self, response):
        yield from response.follow_all(css="a.thread", callback=self.parse_thread)

    def parse_thread(self, response):
        texts = response.css("p::text").getall()
        yield response.follow("/title", self.parse_title, cb_kwargs={"texts": texts})
        yield from response.follow_all(css="a.next", callback=self.parse_thread)

    def parse_title(self, response, texts):
        yield ThreadItem("a", [{"text": text} for text in texts], response.css("h1::text").get())


def crawl(visits=(), fails_at=None):
    """Plays Scrapy's engine, and returns the paths asked for, the threads, visits and report."""
    spider = GazetteSpider(Source(url=SITE), Frontier(visits), {})
    spider.crawler = SimpleNamespace(
        stats=MemoryStatsCollector(SimpleNamespace(settings=Settings()))
    )
    scheduler = FrontierScheduler()
    scheduler.open(spider)
    spider.frontier.add(Link("index", f"{SITE}/", depth=0, is_nightly=True))
    spider.frontier.plan(spider.kinds, spider.thread_kind, 0, everything=False)
    paths, threads, stored = [], [], {}
    while request := scheduler.next_request():
        paths.append(path := request.url.removeprefix(SITE))
        response = HtmlResponse(request.url, body=PAGES[path].encode(), request=request)
        output = list(request.callback(response, **request.cb_kwargs))
        if len(paths) == fails_at:
            output.append({"text": "a bare comment"})
        for entry in scheduler.advance(request.meta["visit"], output):
            if isinstance(entry, Request):
                scheduler.enqueue_request(entry)
            else:
                batch = decode(encode(entry))
                threads += batch.threads
                stored |= {visit.key: visit for visit in batch.visits}
    return paths, threads, stored, spider.report


def test_the_callback_tells_links_from_next_pages_and_from_parts_of_a_page():
    paths, threads, visits, report = crawl()
    assert paths == ["/", "/a", "/title", "/a2", "/title"]
    assert threads == [
        ThreadItem("a", [{"text": "One"}, {"text": "Two"}], "Ferries", is_complete=True)
    ]
    assert list(visits) == [("index", f"{SITE}/"), ("thread", f"{SITE}/a")]
    assert (visits["thread", f"{SITE}/a"].requests, report.problems) == (2, [])


@pytest.mark.parametrize("fails_at", [4, 5])
def test_a_page_that_fails_in_any_of_its_requests_is_read_again_as_a_whole(fails_at):
    _, threads, visits, report = crawl(fails_at=fails_at)
    assert [(thread.comments[0], thread.is_complete) for thread in threads] == [
        ({"text": "One"}, False)
    ]
    assert report.problems == [
        f"{SITE}/a could not be parsed (TypeError: a callback cannot yield dict)"
    ]
    assert visits["thread", f"{SITE}/a"].paging["pending"] == [f"{SITE}/a2"]

    _, [thread], visits, _ = crawl(visits.values())
    assert ({"text": "Two"} in thread.comments, thread.is_complete) == (True, False)
    assert not visits["thread", f"{SITE}/a"].is_due


def test_a_stored_address_that_makes_no_request_spares_the_others():
    _, threads, _, report = crawl([Visit("thread", "no address")])
    assert (len(threads), len(report.problems)) == (1, 1)


def test_a_batch_keeps_text_that_is_no_valid_unicode():
    batch = CommentBatch([ThreadItem("a", [{"text": "half \ud83d"}])], [Visit("thread", "a")])
    assert decode(encode(batch)) == batch
