"""Reads Discourse forums through the JSON that each of their pages has."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response, TextResponse

from crawlers.engine.errors import FetchError, error_field, read_json
from crawlers.engine.frontier import Link, Visit, timestamp_of
from crawlers.engine.items import Comment, ThreadItem
from crawlers.engine.spider import CommentSpider, Output, Target, api_request
from crawlers.records.rows import DELETED

_ADDRESS = re.compile(
    r"(?P<root>.*?)(?:/t/(?:[^/]*[^/\d][^/]*/)?(?P<topic>\d+).*"
    r"|(?P<listing>/(?:c|tags?)/.+?)(?:/l/.*)?|/(?:latest|top|hot|categories|tags))?/?"
)
_POSTS_A_REQUEST = 20
_REGULAR_POST = 1


class DiscourseSpider(CommentSpider):
    name = "discourse"
    title = "a Discourse forum"
    kinds = ("latest", "topic")
    thread_kind = "topic"

    @classmethod
    async def match_page(cls, response: Response) -> Target | None:
        generator = "meta[name=generator][content^=Discourse], meta#data-discourse-setup"
        if not isinstance(response, TextResponse) or not response.css(generator):
            return None
        address = urlsplit(response.url)
        parts = _ADDRESS.fullmatch(address.path)
        assert parts
        return {"api": f"{address.scheme}://{address.netloc}{parts['root']}", **parts.groupdict()}

    async def start(self) -> AsyncIterator[Request]:
        topic, listing = self.target.get("topic"), self.target.get("listing") or "/latest"
        # A category's own address may show only its top topics. robots.txt bars /l/ for tags.
        listing += "/l/latest" if listing.startswith("/c/") else ""
        yield self.follow(Link("topic", topic) if topic else Link("latest", listing))

    def request_latest(self, path: str, page: int | None) -> Request:
        return api_request(f"{self.api}{path}.json", {"page": page}, callback=self.parse_latest)

    def parse_latest(self, response: Response) -> Iterator[Output]:
        listing = read_json(response)["topic_list"]
        for topic in listing["topics"]:
            bumped_at = timestamp_of(topic.get("bumped_at"))
            if not self.is_before_since(bumped_at):
                version = topic["posts_count"], bumped_at
                yield self.follow(Link("topic", str(topic["id"]), version, bumped_at))
        if listing.get("more_topics_url"):
            yield self.next_page(response, (response.meta["page"] or 0) + 1)

    def request_topic(self, topic_id: str, query: dict[str, Any] | None) -> Request:
        """A later page is a query for further posts."""
        path = f"{topic_id}/posts" if query else topic_id
        return api_request(f"{self.api}/t/{path}.json", query, callback=self.parse_topic)

    def parse_topic(self, response: Response) -> Iterator[Output]:
        visit, query, topic = response.meta["visit"], response.meta["page"], read_json(response)
        posts, stream = topic["post_stream"]["posts"], topic["post_stream"].get("stream")
        # A reply names its parent by position, and the parent may have been on an earlier page.
        visit.notes |= {str(post["post_number"]): post["id"] for post in posts}
        thread = ThreadItem(visit.address, [self._comment(visit, post) for post in posts])
        if query:
            queries = _after(posts) if "post_number" in query else []
        else:
            thread.title = topic["title"]
            thread.url = f"{self.api}/t/{topic['slug']}/{visit.address}"
            thread.announced = len(stream) if stream else topic["posts_count"]
            # A "mega topic" does not list its posts' ids.
            queries = _remaining(posts, stream) if stream else _after(posts)
        yield thread
        yield from (self.next_page(response, query) for query in queries)

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        is_private = error_field(error.response, "error_type") == "invalid_access"
        return (is_private and visit.depth > 0) or super().is_harmless(visit, error)

    def _comment(self, visit: Visit, post: dict[str, Any]) -> Comment:
        is_gone = post.get("hidden") or post.get("user_deleted") or post.get("deleted_at")
        return {
            "comment_id": post["id"],
            "parent_id": visit.notes.get(str(post.get("reply_to_post_number"))),
            "author": post.get("username"),
            "created_at": post["created_at"],
            "text": DELETED if is_gone else f"<div>{post['cooked']}</div>",
            "url": f"{self.api}/t/{visit.address}/{post['post_number']}",
            "is_thread_author": post["post_number"] == 1,
            "skipped": None if post["post_type"] == _REGULAR_POST else "a moderator's notice",
        }


def _remaining(posts: list[dict[str, Any]], stream: list[int]) -> list[dict[str, Any]]:
    fetched = {post["id"] for post in posts}
    rest = [post_id for post_id in stream if post_id not in fetched]
    starts = range(0, len(rest), _POSTS_A_REQUEST)
    return [{"post_ids[]": rest[start : start + _POSTS_A_REQUEST]} for start in starts]


def _after(posts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"post_number": post["post_number"], "asc": "true"} for post in posts[-1:]]
