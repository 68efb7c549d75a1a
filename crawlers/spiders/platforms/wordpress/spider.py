"""WordPress, through its REST API. It tells neither of edits nor of deletions, but it counts."""

import time
from collections import Counter
from typing import Any

from scrapy.http import Response

from crawlers.engine.fetching import Fetcher, FetchError
from crawlers.engine.frontier import Lead, Visit, nightly
from crawlers.engine.paging import Part, Thread
from crawlers.spiders.base import Facts, Night, Spider
from crawlers.spiders.platforms.wordpress.api import PAGE_SIZE, Api, find_api

_POSTS_A_REQUEST = 300
_COMMENTS_A_VISIT = 2000
_PAGES_FOR_LATECOMERS = 20


class WordPress(Spider):
    name = "wordpress"
    title = "WordPress, read through its REST API"
    kinds = ("newest", "post")
    thread_kind = "post"
    least_revisits = 2

    def __init__(self, night: Night, facts: Facts) -> None:
        super().__init__(night, facts)
        self._api = Api(self.fetch, self.api, self.bound("since"), self.bound("until"))
        self._counts = Counter({post.address: post.comments for post in self._posts()})
        self._is_read: set[str] = set()
        # The site's total, and how much of it lies on posts that visitors cannot see.
        self._total = self._hidden = 0
        for post in self._posts():
            post.requests = post.comments / PAGE_SIZE

    @classmethod
    async def facts_from_page(cls, response: Response, fetch: Fetcher) -> Facts | None:
        return await find_api(response, fetch)

    def start(self) -> list[Lead]:
        return [nightly("newest", self.url)]

    async def crawl(self) -> None:
        """New comments first, then the posts that are due, then whatever the total still hides."""
        newest = self.agenda.visits["newest", self.url]
        is_first_pass = newest.mark is None
        due = [visit for visit in iter(self.agenda.take, None) if visit is not newest]
        await self.visit(newest)
        if self.problems or self.is_stopped:
            return
        await self._read([*due, *iter(self.agenda.take, None)])
        self._hidden = self._gap() if is_first_pass else newest.mark.get("hidden", 0)
        for kind in ("recount", "latecomers"):
            if self._gap() != self._hidden and not self.is_stopped:
                await self.visit(Visit(kind, self.url))
        if not self.problems and not self.is_stopped:
            newest.mark["hidden"] = self._gap()
            self.agenda.save(newest)

    async def newest(self, visit: Visit, page: int | None) -> Part:
        known = visit.mark or {"id": 0}
        listing = await self._api.comments(self.facts.get("post"), page := page or 1)
        self._total = listing.total
        new = [item for item in listing.items if item["id"] > known["id"]]
        goes_on = len(new) == len(listing.items) and page < listing.pages
        part = self._as_news(await self._api.threads(new), [page + 1] * goes_on)
        mark = known | {"id": max([known["id"], *(item["id"] for item in new)])}
        # A page is empty where all its comments are on private posts.
        return part._replace(mark=mark, goes_on=not listing.items)

    async def posts(self, visit: Visit, page: int | None) -> Part:
        posts = [self.agenda.visits["post", address] for address in visit.address.split(",")]
        try:
            listing = await self._api.comments(visit.address, page := page or 1)
        except FetchError as error:
            for half in self._around_refusal(posts, error):
                await self._read(half)
            return Part()
        found = await self._api.threads(listing.items)
        threads = [self._named(p.address, found.get(p.address, Thread({}, []))) for p in posts]
        total, counts = visit.notes.setdefault("so far", (listing.total, Counter()))
        counts.update({post: len(thread.comments) for post, thread in found.items()})
        if page < listing.pages:
            return Part(threads, more=[page + 1])
        for post in posts:
            self._counts[post.address] = counts[post.address]
            self._close(post, is_private=False)
        # A comment that is deleted while the pages are turned lets another one slip through.
        return Part(threads, is_exhaustive=counts.total() == total == listing.total)

    async def recount(self, visit: Visit, _: None) -> Part:
        unread = [p for p in self._posts() if p.address not in self._is_read and not p.mark]
        for start in range(0, len(unread), _POSTS_A_REQUEST):
            await self._narrow_down(unread[start : start + _POSTS_A_REQUEST])
        return Part()

    async def latecomers(self, visit: Visit, _: None) -> Part:
        """A post's first comments, where they were approved after newer ones had been read."""
        late: list[dict[str, Any]] = []
        for page in range(1, _PAGES_FOR_LATECOMERS + 1):
            if self._gap() - len(late) <= self._hidden or (page - 1) * PAGE_SIZE >= self._total:
                break
            listing = await self._api.comments(self.facts.get("post"), page)
            late += [item for item in listing.items if str(item["post"]) not in self._counts]
        return self._as_news(await self._api.threads(late), [])

    async def _narrow_down(self, posts: list[Visit]) -> None:
        """Halves the posts until those whose count has changed are few enough to read."""
        if self._gap() == self._hidden or self.is_stopped:
            return
        expected = sum(self._counts[post.address] for post in posts)
        try:
            if expected <= PAGE_SIZE or len(posts) == 1:
                await self._read(posts)
                return
            is_same = (await self._api.comments(_ids(posts), per_page=1)).total == expected
            halves = [] if is_same else _halves(posts)
        except FetchError as error:
            halves = self._around_refusal(posts, error)
        for half in halves:
            await self._narrow_down(half)

    async def _read(self, posts: list[Visit]) -> None:
        comments = sum(self._counts[post.address] for post in posts)
        if len(posts) > _POSTS_A_REQUEST or (comments > _COMMENTS_A_VISIT and len(posts) > 1):
            for half in _halves(posts):
                await self._read(half)
        elif posts and not self.is_stopped:
            await self.visit(Visit("posts", _ids(posts)))

    def _around_refusal(self, posts: list[Visit], error: FetchError) -> list[list[Visit]]:
        """One post that has become private makes WordPress refuse the whole request."""
        if b"rest_cannot_read_post" not in error.body:
            raise error
        if len(posts) > 1:
            return _halves(posts)
        self._close(posts[0], is_private=True)
        return []

    def _as_news(self, threads: dict[str, Thread], more: list[int]) -> Part:
        leads = []
        for post, thread in threads.items():
            if ("post", post) not in self.agenda.visits:
                self._is_read.add(post)
            self._counts[post] += len(thread.comments)
            sign = thread.comments[-1]["comment_id"]
            leads.append(Lead("post", post, sign, delivered_as=thread.fields["thread_id"]))
        named = [self._named(post, thread) for post, thread in threads.items()]
        return Part(named, leads, more, is_exhaustive=False)

    def _named(self, post: str, thread: Thread) -> Thread:
        """A thread keeps its first id when the post's address changes."""
        if known := self.agenda.visits.get(("post", post)):
            thread.fields["thread_id"] = known.thread_id
        return thread

    def _close(self, post: Visit, is_private: bool) -> None:
        post.is_due, post.visited_at, post.mark = False, time.time(), is_private
        self._is_read.add(post.address)
        self.agenda.save(post)

    def _gap(self) -> int:
        return self._total - self._counts.total()

    def _posts(self) -> list[Visit]:
        return [visit for visit in self.agenda.visits.values() if visit.kind == "post"]


def _ids(posts: list[Visit]) -> str:
    return ",".join(post.address for post in posts)


def _halves(posts: list[Visit]) -> list[list[Visit]]:
    return [posts[: len(posts) // 2], posts[len(posts) // 2 :]]
