"""Reads a whole Disqus forum, or the thread of one article, through its API."""

import os
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response, TextResponse

from crawlers.engine.errors import CapReachedError, error_field, http_error, read_json
from crawlers.engine.frontier import Link, timestamp_of
from crawlers.engine.items import Checkpoint, Comment, Incomplete, ThreadItem
from crawlers.engine.spider import CommentSpider, Output, Target, api_request
from crawlers.html.pages import disqus_forum
from crawlers.records.rows import DELETED
from db.errors import BelowlineError

_FORUM_ADDRESS = re.compile(
    r"https?://(?:([\w-]+)\.disqus\.com|disqus\.com/home/forums?/([\w-]+))/?"
)
_IDENTIFIER = re.compile(
    r"""(?:disqus_identifier|page\.identifier)\s*=\s*(["'])([^"'\\\n]+)\1\s*[;,}\n]"""
)
_OVER_THE_LIMIT, _BAD_ARGUMENT = (13, 14), 2
# A comment that is approved late keeps its date.
_OVERLAP_SECONDS = 3 * 86_400


class DisqusErrorMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        code = error_field(response, "code")
        if code in _OVER_THE_LIMIT:
            raise CapReachedError("It used up Disqus's quota for the hour")
        if code or response.status >= 300:
            explanation = error_field(response, "response")
            raise http_error(request, response, code == _BAD_ARGUMENT, explanation)
        return response


class DisqusSpider(CommentSpider):
    name = "disqus"
    title = "Disqus"
    kinds = ("forum", "discussion")
    thread_kind = "discussion"
    key_variable = "DISQUS_API_KEY"
    default_api = "https://disqus.com/api/3.0"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {DisqusErrorMiddleware: 540}}  # noqa: RUF012

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if "forum" not in self.target:
            raise BelowlineError("The page names no Disqus forum. Use https://FORUM.disqus.com.")

    @classmethod
    def match_url(cls, url: str) -> Target | None:
        match = _FORUM_ADDRESS.fullmatch(url)
        return match and {"forum": match[1] or match[2]}

    @classmethod
    async def match_page(cls, response: Response) -> Target | None:
        html = response.text if isinstance(response, TextResponse) else ""
        forum = disqus_forum(html)
        if not forum or not os.environ.get(cls.key_variable):
            return None
        if not urlsplit(response.url).path.strip("/") or "disqus_thread" not in html:
            return {"forum": forum}
        # A thread keeps the address at which it was first seen, so its identifier is surer.
        named = _IDENTIFIER.search(html)
        return {"forum": forum, "article": f"ident:{named[2]}" if named else f"link:{response.url}"}

    async def start(self) -> AsyncIterator[Request]:
        article = self.target.get("article")
        yield self.follow(Link("discussion", article) if article else Link("forum", self.url))

    def request_forum(self, url: str, cursor: str | None) -> Request:
        return self._list_posts("forums", self.parse_forum, cursor=cursor)

    def parse_forum(self, response: Response) -> Iterator[Output]:
        """Reads the forum's newest comments, back to those that the last night has read."""
        reply, newest_known = read_json(response), response.meta["visit"].checkpoint
        yield Incomplete()
        for thread_id, thread in _threads(reply["response"]).items():
            newest_id = thread.comments[0]["comment_id"]
            yield thread
            yield self.follow(Link("discussion", thread_id, newest_id, delivered_as=thread_id))
        if dates := [timestamp_of(post["createdAt"]) or 0 for post in reply["response"]]:
            yield Checkpoint(max(dates))
            is_known = newest_known is not None and min(dates) < newest_known - _OVERLAP_SECONDS
            if is_known or self.is_before_since(min(dates)):
                return
        yield from self._paging(response, reply)

    def request_discussion(self, thread: str, cursor: str | None) -> Request:
        return self._list_posts("threads", self.parse_discussion, cursor=cursor, thread=thread)

    def parse_discussion(self, response: Response) -> Iterator[Output]:
        reply, thread_id = read_json(response), response.meta["visit"].thread_id
        yield from _threads(reply["response"]).values()
        if thread_id and not reply["response"]:
            yield ThreadItem(thread_id)
        yield from self._paging(response, reply)

    def _list_posts(self, resource: str, callback: Any, **query: str | None) -> Request:
        usual = {"forum": self.target["forum"], "related": "thread", "limit": 100}
        return api_request(
            f"{self.api}/{resource}/listPosts.json",
            usual | query | {"api_key": self.keys[self.key_variable]},
            callback=callback,
            meta={"dont_obey_robotstxt": True},  # It is for crawlers, not for holders of a key.
        )

    def _paging(self, response: Response, reply: dict[str, Any]) -> Iterator[Request]:
        # Even the last page has a next cursor.
        if reply["cursor"]["hasNext"]:
            yield self.next_page(response, reply["cursor"]["next"], not reply["response"])


def _threads(posts: list[dict[str, Any]]) -> dict[str, ThreadItem]:
    threads: dict[str, ThreadItem] = {}
    for post in posts:
        about = post["thread"] if isinstance(post["thread"], dict) else {"id": post["thread"]}
        title, url, count = map(about.get, ("title", "link", "posts"))
        thread = ThreadItem(about["id"], title=title, url=url, announced=count)
        threads.setdefault(about["id"], thread).comments.append(_comment(post))
    return threads


def _comment(post: dict[str, Any]) -> Comment:
    is_shown = post["isApproved"] and not post["isSpam"]
    return {
        "comment_id": post["id"],
        "parent_id": post["parent"],
        "author": post["author"].get("username") or post["author"].get("name"),
        "created_at": f"{post['createdAt']}Z",
        "text": DELETED if post["isDeleted"] else post["message"],
        "url": post.get("url"),
        "skipped": None if is_shown or post["isDeleted"] else "spam or held",
    }
