"""Connects the frontier to Scrapy, as its scheduler and a spider middleware.

The scheduler opens a visit whenever there is room for one. A visit has one request under way at a
time. The middleware gives all that its callback yields to the visit's paginator, and passes on only
the next request and the batches that are due.
"""

import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from twisted.python.failure import Failure

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.errors import CapReachedError, FetchError
from crawlers.engine.frontier import Link, Visit, VisitKey
from crawlers.engine.messages import CommentBatch
from crawlers.engine.paging import Paginator, link_of
from crawlers.engine.spider import CommentSpider

# A page that fails on this many nights is no longer tried on each.
_NIGHTS_TO_RETRY = 3
_MAX_FAILURES_IN_A_ROW = 10
_RESPONSES_STAT = "frontier/parsed_responses"


class FrontierScheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self) -> None:
        # These are next pages, redirects and retries of the open visits.
        self._queue: deque[Request] = deque()
        self._open: dict[VisitKey, Paginator] = {}
        # These are the requests that tonight's links came as. Other visits have theirs rebuilt.
        self._linked: dict[VisitKey, Request] = {}
        self._failures_in_a_row = 0

    def open(self, spider: Spider) -> None:
        assert isinstance(spider, CommentSpider)
        self._spider, self._frontier, self._stats = spider, spider.frontier, spider.crawler.stats

    def enqueue_request(self, request: Request) -> bool:
        self._queue.append(request)
        return True

    def has_pending_requests(self) -> bool:
        spider = self._spider
        while not (self._queue or spider.is_stopped) and len(self._open) < spider.max_open_visits:
            if (visit := spider.next_visit()) is None:
                break
            paginator = Paginator(visit, spider, self._linked.pop(visit.key, None))
            self._open[visit.key] = paginator
            try:
                self._queue.append(self._next_request_of(paginator))
            except Exception as error:  # A stored address may make no request.
                self._close(visit, error)
        return bool(self._queue)

    def next_request(self) -> Request | None:
        return self._queue.popleft() if self.has_pending_requests() else None

    def add_link(self, link: Link, request: Request) -> bool:
        is_news = self._frontier.add(link)
        if link.key in self._frontier.waiting:
            self._linked.setdefault(link.key, request)
        return is_news

    def advance(self, visit: Visit, output: Iterable[object]) -> list[Request | CommentBatch]:
        """Takes a callback's output, and returns the batch that is due and the next request."""
        if (paginator := self._open.get(visit.key)) is None:
            return []  # The callback has raised.
        try:
            paginator.add_output(output, self.add_link)
            self._stats.inc_value(_RESPONSES_STAT)
            request = None if paginator.is_finished else self._next_request_of(paginator)
        except Exception as error:  # A page that fails spares the others.
            return self.end_visit(visit, error)
        if request is None:
            return self.end_visit(visit)
        if paginator.is_batch_due:
            return [CommentBatch(paginator.take_threads(), self._frontier.take_changes()), request]
        return [request]

    def end_visit(
        self, visit: Visit, error: Exception | None = None
    ) -> list[Request | CommentBatch]:
        """Ends a visit for tonight, and returns its last batch, also after an error."""
        threads = self._open[visit.key].take_threads()
        self._close(visit, error)
        return [CommentBatch(threads, self._frontier.take_changes())]

    def _next_request_of(self, paginator: Paginator) -> Request:
        request = paginator.next_request()
        request.meta.setdefault("spider_errback", request.errback)
        request.errback = self._errback
        return request

    async def _errback(self, failure: Failure) -> list[Request | CommentBatch]:
        """Runs the spider's errback. A spider middleware is not told which request has failed."""
        meta = failure.request.meta  # type: ignore[attr-defined]
        errback = meta["spider_errback"]
        try:
            result: Any = await ensure_awaitable(errback(failure)) if errback else failure
            if isinstance(result, Failure):
                result.raiseException()
            output = [entry async for entry in as_async_generator(result or ())]
        except Exception as error:
            return self.end_visit(meta["visit"], error)
        return self.advance(meta["visit"], output)

    def _close(self, visit: Visit, error: Exception | None) -> None:
        del self._open[visit.key]
        self._stats.inc_value(f"frontier/{'unfinished' if error else 'finished'}/{visit.kind}")
        if error is None:
            self._failures_in_a_row = 0
        elif isinstance(error, FetchError) and self._spider.is_harmless(visit, error):
            self._give_up(visit)
        else:
            self._spider.report_error(visit.address, error)
            if not isinstance(error, CapReachedError | CloseSpider):
                self._count_failure(visit)
        self._frontier.save(visit)

    def _count_failure(self, visit: Visit) -> None:
        self._failures_in_a_row += 1
        self._spider.is_stopped |= self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW
        visit.is_due = True
        # An outage of the whole site is no fault of the page's.
        visit.failures += bool(self._stats.get_value(_RESPONSES_STAT))
        if visit.failures >= _NIGHTS_TO_RETRY:
            self._give_up(visit)

    def _give_up(self, visit: Visit) -> None:
        # What lies behind a listing's broken page would never be news, so it starts afresh.
        is_broken_listing = visit.paging and visit.depth == 0 and not visit.thread_id
        visit.visited_at = None if is_broken_listing else time.time()
        visit.is_due, visit.paging = False, None


class FrontierMiddleware(CrawlerComponent):
    @property
    def _scheduler(self) -> FrontierScheduler:
        scheduler = self.crawler.engine.scheduler
        assert isinstance(scheduler, FrontierScheduler)
        return scheduler

    async def process_start(self, start: AsyncIterator[Request]) -> AsyncIterator[CommentBatch]:
        spider = self.crawler.spider
        assert isinstance(spider, CommentSpider)
        try:
            async for request in start:
                link = link_of(request)._replace(depth=0, is_nightly=True)
                self._scheduler.add_link(link, request)
        except Exception as error:
            spider.report_error(spider.url, error)
        spider.frontier.plan(
            spider.kinds, spider.thread_kind, spider.min_revisits, spider.is_recrawl
        )
        yield CommentBatch([], spider.frontier.take_changes())

    async def process_spider_output(
        self, response: Response | None, result: AsyncIterator[object]
    ) -> AsyncIterator[object]:
        output: Iterable[object] = [entry async for entry in result if entry is not None]
        # An errback's output comes without a response, and has been through the scheduler.
        if response is not None:
            output = self._scheduler.advance(response.meta["visit"], output)
        for entry in output:
            yield entry

    def process_spider_exception(self, response: Response, exception: Exception) -> list[Any]:
        return self._scheduler.end_visit(response.meta["visit"], exception)
