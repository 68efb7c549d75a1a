"""WordPress tells neither of edits nor of deletions, so this spider compares its totals."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlers.engine.errors import FetchError, error_field
from crawlers.engine.frontier import Link, Visit
from crawlers.engine.items import Checkpoint, Incomplete, ThreadItem
from crawlers.engine.spider import CommentSpider, Output, Target
from crawlers.spiders.platforms.wordpress.api import (
    PAGE_SIZE,
    WordPressApi,
    find_api,
    read_comments,
)

_POSTS_A_REQUEST = 300
_COMMENTS_A_VISIT = 2000
_PAGES_FOR_LATE_APPROVALS = 20


class WordPressSpider(CommentSpider):
    """Reads the newest comments, then the posts that are due, then what the total still hides.

    One request can read many posts, so their visits are made for the night, with a list of ids as
    the address. A stored post's checkpoint says whether it has become private.
    """

    name = "wordpress"
    title = "WordPress, read through its REST API"
    kinds = ("newest", "post")
    thread_kind = "post"
    min_revisits = 2
    max_open_visits = 1

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._api = WordPressApi(self.api, self.since, self.until)
        self._counts = Counter({post.address: post.comments for post in self._posts()})
        for post in self._posts():
            post.requests = post.comments / PAGE_SIZE
        self._read_tonight: set[str] = set()
        # These lists of posts were refused or miscounted, and are tried again in halves.
        self._to_split: set[str] = set()
        # This is the site's total, and the part of it on posts that visitors cannot see.
        self._total = self._hidden = 0
        self._visits = self._plan_visits()

    @classmethod
    async def match_page(cls, response: Response) -> Target | None:
        return await find_api(response)

    async def start(self) -> AsyncIterator[Request]:
        yield self.follow(Link("newest", self.url))

    def next_visit(self) -> Visit | None:
        return next(self._visits, None) if ("newest", self.url) in self.frontier.visits else None

    def request_newest(self, url: str, page: int | None) -> Request:
        return self._api.comments(self.target.get("post"), page, callback=self.parse_newest)

    async def parse_newest(self, response: Response) -> AsyncIterator[Output]:
        known, page = response.meta["visit"].checkpoint or {"id": 0}, response.meta["page"] or 1
        listing = read_comments(response)
        self._total = listing.total
        new = [item for item in listing.items if item["id"] > known["id"]]
        for entry in self._new_comments(await self._api.threads(new)):
            yield entry
        yield Checkpoint(known | {"id": max([known["id"], *(item["id"] for item in new)])})
        if len(new) == len(listing.items) and page < listing.pages:
            # A page is empty where all its comments are on private posts.
            yield self.next_page(response, page + 1, dont_filter=not listing.items)

    def request_post(self, ids: str, page: int | None) -> Request:
        return self._api.comments(ids, page, callback=self.parse_post, errback=self._split_refused)

    async def parse_post(self, response: Response) -> AsyncIterator[Output]:
        visit, page = response.meta["visit"], response.meta["page"] or 1
        listing, ids = read_comments(response), visit.address.split(",")
        found = await self._api.threads(listing.items)
        for post_id in ids:
            yield self._with_first_id(post_id, found.get(post_id, ThreadItem(None)))
        total, counts = visit.notes.setdefault("counted", (listing.total, Counter()))
        counts.update({post_id: len(thread.comments) for post_id, thread in found.items()})
        if page < listing.pages:
            yield self.next_page(response, page + 1)
            return
        for post_id in ids:
            self._counts[post_id] = counts[post_id]
            self._mark_read(post_id, is_private=False)
        # A comment that is deleted while the pages are turned lets another one slip through.
        if not counts.total() == total == listing.total:
            yield Incomplete()

    def request_count(self, ids: str, page: None) -> Request:
        return self._api.comments(ids, 1, 1, callback=self.parse_count, errback=self._split_refused)

    def parse_count(self, response: Response) -> None:
        ids = response.meta["visit"].address
        if read_comments(response).total != self._count(ids.split(",")):
            self._to_split.add(ids)

    def request_late(self, url: str, page: int | None) -> Request:
        return self._api.comments(self.target.get("post"), page, callback=self.parse_late)

    async def parse_late(self, response: Response) -> AsyncIterator[Output]:
        """Finds a post's first comments, where they were approved after newer ones were read."""
        known = response.meta["visit"].notes.setdefault("posts", set(self._counts))
        listing, page = read_comments(response), response.meta["page"] or 1
        late = [item for item in listing.items if str(item["post"]) not in known]
        for entry in self._new_comments(await self._api.threads(late)):
            yield entry
        if self._unexplained() > 0 and page < min(listing.pages, _PAGES_FOR_LATE_APPROVALS):
            yield self.next_page(response, page + 1, dont_filter=True)

    def _plan_visits(self) -> Iterator[Visit]:
        """Yields the night's visits. Each has ended before this goes on to the next."""
        newest = self.frontier.visits["newest", self.url]
        is_first_pass = newest.checkpoint is None
        due = [visit for visit in iter(self.frontier.take, None) if visit is not newest]
        yield newest
        if self.report.problems:
            return
        yield from self._read([post.address for post in (*due, *iter(self.frontier.take, None))])
        self._hidden = self._unexplained() if is_first_pass else newest.checkpoint.get("hidden", 0)
        public = [post.address for post in self._posts() if not post.checkpoint]
        unread = [post_id for post_id in public if post_id not in self._read_tonight]
        for start in range(0, len(unread), _POSTS_A_REQUEST):
            yield from self._recount(unread[start : start + _POSTS_A_REQUEST])
        if self._unexplained() > 0:
            yield Visit("late", self.url)
        if not self.report.problems:
            newest.checkpoint["hidden"] = self._total - self._counts.total()
            self.frontier.save(newest)

    def _read(self, ids: list[str]) -> Iterator[Visit]:
        is_long = len(ids) > 1 and self._count(ids) > _COMMENTS_A_VISIT
        is_too_much = is_long or len(ids) > _POSTS_A_REQUEST
        if ids and not is_too_much:
            yield Visit("post", ",".join(ids))
        if is_too_much or ",".join(ids) in self._to_split:
            for half in _halves(ids):
                yield from self._read(half)

    def _recount(self, ids: list[str]) -> Iterator[Visit]:
        """Halves the posts until those whose count has changed are few enough to read."""
        if not self._unexplained():
            return
        if self._count(ids) <= PAGE_SIZE or len(ids) == 1:
            yield from self._read(ids)
            return
        yield Visit("count", ",".join(ids))
        if ",".join(ids) in self._to_split:
            for half in _halves(ids):
                yield from self._recount(half)

    def _split_refused(self, failure: Failure) -> Iterator[Output]:
        """One post that has become private makes WordPress refuse the whole request."""
        ids, error = failure.request.meta["visit"].address, failure.value  # type: ignore[attr-defined]
        code = isinstance(error, FetchError) and error_field(error.response, "code")
        if code != "rest_cannot_read_post":
            failure.raiseException()
        if "," in ids:
            self._to_split.add(ids)
        else:
            self._mark_read(ids, is_private=True)
        yield Incomplete()

    def _new_comments(self, threads: dict[str, ThreadItem]) -> Iterator[Output]:
        yield Incomplete()
        for post_id, thread in threads.items():
            if ("post", post_id) not in self.frontier.visits:
                self._read_tonight.add(post_id)
            self._counts[post_id] += len(thread.comments)
            newest_id = thread.comments[-1]["comment_id"]
            yield self.follow(Link("post", post_id, newest_id, delivered_as=thread.id))
            yield self._with_first_id(post_id, thread)

    def _with_first_id(self, post_id: str, thread: ThreadItem) -> ThreadItem:
        """A thread keeps its first id when the post's address changes."""
        if known := self.frontier.visits.get(("post", post_id)):
            thread.id = known.thread_id
        return thread

    def _mark_read(self, post_id: str, is_private: bool) -> None:
        post = self.frontier.visits["post", post_id]
        post.is_due, post.visited_at, post.checkpoint = False, time.time(), is_private
        self._read_tonight.add(post_id)
        self.frontier.save(post)

    def _unexplained(self) -> int:
        """Returns how many more comments the site counts than are known to be on it."""
        return self._total - self._hidden - self._counts.total()

    def _count(self, ids: list[str]) -> int:
        return sum(self._counts[post_id] for post_id in ids)

    def _posts(self) -> list[Visit]:
        return [visit for visit in self.frontier.visits.values() if visit.kind == "post"]


def _halves(ids: list[str]) -> list[list[str]]:
    return [ids[: len(ids) // 2], ids[len(ids) // 2 :]]
