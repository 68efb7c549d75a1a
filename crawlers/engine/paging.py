"""Reads one visit page by page, and gathers what the spider yields into batches."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from scrapy import Request
from xxhash import xxh3_64_intdigest

from crawlers.engine.frontier import Link, Visit, VisitKey
from crawlers.engine.items import Checkpoint, Incomplete, ThreadItem
from crawlers.engine.spider import CommentSpider

# A polite crawl is slow, and what it has found should not wait for a long thread's end.
_BATCH_SECONDS = 5
_BATCH_COMMENTS = 5000
_COMMENT_CONTENT = ("comment_id", "author", "created_at", "text")


class _PendingPage(NamedTuple):
    page: Any
    # This is false for pages that an earlier night has read. They are followed only for news.
    is_thorough: bool = True
    request: Request | None = None


class Paginator:
    """Follows a visit's pages until one brings nothing new, and can resume on another night."""

    def __init__(self, visit: Visit, spider: CommentSpider, first_request: Request | None) -> None:
        self.visit, self._spider = visit, spider
        saved = visit.paging or {}
        self._is_resumed = bool(saved)
        self._is_complete = not saved
        self._checkpoint = saved.get("mark")
        self._seen_pages: set[int] = set(saved.get("seen", []))
        self._pending = deque([_PendingPage(None, not saved, first_request)])
        self._pending.extend(map(_PendingPage, saved.get("pending", [])))
        self._pages_read = 0
        # The current page may take several requests. Its output waits here for the last of them.
        self._subrequests: deque[Request] = deque()
        self._output: list[object] = []
        self._seen_content: set[int] = set()
        self._threads: dict[str | None, ThreadItem] = {}
        self._batch_size, self._batch_due_at = 0, time.monotonic() + _BATCH_SECONDS

    @property
    def is_finished(self) -> bool:
        return not self._pending

    @property
    def is_batch_due(self) -> bool:
        return self._batch_size > _BATCH_COMMENTS or time.monotonic() > self._batch_due_at

    def next_request(self) -> Request:
        page, _, request = self._pending[0]
        if self._subrequests:
            request = self._subrequests.popleft()
        request = request or self._spider.build_request(*self.visit.key, page)
        request.meta.update(visit=self.visit, page=page)
        return request

    def add_output(
        self, output: Iterable[object], add_link: Callable[[Link, Request], bool]
    ) -> None:
        """Takes all that a callback has yielded. `add_link` says whether a link is news."""
        for entry in output:
            if isinstance(entry, Request) and self._is_subrequest(entry):
                self._subrequests.append(entry)
            else:
                self._output.append(entry)
        if not self._subrequests:
            self._finish_page(add_link)

    def take_threads(self) -> list[ThreadItem]:
        """Returns the comments since the last call, and writes the progress into the visit."""
        visit = self.visit
        pages = [pending.page for pending in self._pending if pending.page is not None]
        saved = {"pending": pages, "seen": list(self._seen_pages), "mark": self._checkpoint}
        visit.paging = saved if pages else None
        visit.is_due |= bool(pages)
        if self.is_finished:
            visit.is_due, visit.failures, visit.visited_at = False, 0, time.time()
            visit.requests, visit.notes = self._pages_read, {}
            if self._checkpoint is not None:
                visit.checkpoint = self._checkpoint
        self._spider.frontier.save(visit)

        is_complete = self.is_finished and self._is_complete
        threads = [
            replace(thread, is_complete=is_complete)
            for thread in self._threads.values()
            if thread.comments or is_complete
        ]
        for thread in self._threads.values():
            thread.comments = []
        self._batch_size, self._batch_due_at = 0, time.monotonic() + _BATCH_SECONDS
        return threads

    def _is_subrequest(self, request: Request) -> bool:
        if "visit" in request.meta:  # It is a copy of the current request, as a retry is.
            return True
        is_marked = "link" in request.meta or "page" in request.meta
        return not is_marked and kind_of(request) not in self._spider.kinds

    def _is_next_page(self, request: Request) -> bool:
        is_same_visit = "page" in request.meta or kind_of(request) == self.visit.kind
        return is_same_visit and "link" not in request.meta

    def _finish_page(self, add_link: Callable[[Link, Request], bool]) -> None:
        next_pages: list[Request] = []
        is_news: dict[VisitKey, bool] = {}
        size_before = self._batch_size
        for entry in self._output:
            match entry:
                case Request() if self._is_next_page(entry):
                    next_pages.append(entry)
                case Request():
                    link = link_of(entry)
                    is_news[link.key] = add_link(link, entry)
                case ThreadItem():
                    self._add_thread(entry)
                case Incomplete():
                    self._is_complete = False
                case Checkpoint(value):
                    if self._checkpoint is None and not self._is_resumed:
                        self._checkpoint = value
                case _:
                    raise TypeError(f"a callback cannot yield {type(entry).__name__}")

        fresh_links = [key for key in is_news if self._is_unseen(*key)]
        has_news = any(is_news[key] for key in fresh_links)
        # Until a listing has been read to its end once, news may lie behind links that are known.
        is_first_pass = self._is_resumed or self.visit.visited_at is None
        has_content = self._batch_size > size_before or (fresh_links and is_first_pass)
        is_thorough = self._pending[0].is_thorough
        for request in next_pages:
            if has_news or (is_thorough and (has_content or request.dont_filter)):
                self._add_page(request, is_thorough)
            elif request.meta.get("is_certain"):
                self._is_complete = False
        self._pending.popleft()
        self._pages_read += 1
        self._output = []

    def _add_page(self, request: Request, is_thorough: bool) -> None:
        page = request.meta.get("page", request.url)
        key = xxh3_64_intdigest(json.dumps([page, is_thorough]).encode())
        if key not in self._seen_pages and page != self.visit.address:
            self._seen_pages.add(key)
            self._pending.append(_PendingPage(page, is_thorough, request))

    def _add_thread(self, item: ThreadItem) -> None:
        """Keeps the comments that no earlier page had."""
        if self.visit.kind == self._spider.thread_kind:
            self.visit.thread_id = item.id
        thread = self._threads.setdefault(item.id, replace(item, comments=[]))
        thread.title, thread.url = thread.title or item.title, thread.url or item.url
        thread.author = thread.author or item.author
        for comment in item.comments:
            if self._is_unseen(item.id, *map(comment.get, _COMMENT_CONTENT)):
                if comment.pop("is_thread_author", False) and comment.get("author"):
                    thread.author = comment["author"]
                thread.comments.append(comment)
                self._batch_size += 1

    def _is_unseen(self, *content: object) -> bool:
        """Paging can loop under ever new addresses, so pages are compared by what they hold."""
        key = hash(repr(content))
        is_unseen = key not in self._seen_content
        self._seen_content.add(key)
        return is_unseen


def kind_of(request: Request) -> str:
    return getattr(request.callback, "__name__", "parse").removeprefix("parse_")


def link_of(request: Request) -> Link:
    link: Link = request.meta.pop("link", None) or Link(kind_of(request), request.url)
    return link
