"""Discourse forums, through the JSON that each of their pages has."""

import re
from typing import Any
from urllib.parse import urlsplit

from scrapy.http import Response, TextResponse

from crawlers.engine.fetching import Fetcher, FetchError
from crawlers.engine.frontier import Lead, Visit, nightly, seconds_of
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.records.rows import DELETED
from crawlers.spiders.base import Facts, Spider

_ADDRESS = re.compile(
    r"(?P<root>.*?)(?:/t/(?:[^/]*[^/\d][^/]*/)?(?P<topic>\d+).*"
    r"|(?P<listing>/(?:c|tags?)/.+?)(?:/l/.*)?|/(?:latest|top|hot|categories|tags))?/?"
)
_POSTS_A_REQUEST = 20
_REGULAR_POST = 1


class Discourse(Spider):
    name = "discourse"
    title = "a Discourse forum"
    kinds = ("latest", "topic")
    thread_kind = "topic"

    @classmethod
    async def facts_from_page(cls, response: Response, fetch: Fetcher) -> Facts | None:
        generator = "meta[name=generator][content^=Discourse], meta#data-discourse-setup"
        if not isinstance(response, TextResponse) or not response.css(generator):
            return None
        address = urlsplit(response.url)
        parts = _ADDRESS.fullmatch(address.path)
        assert parts
        return {"api": f"{address.scheme}://{address.netloc}{parts['root']}", **parts.groupdict()}

    def start(self) -> list[Lead]:
        if topic := self.facts.get("topic"):
            return [nightly("topic", topic)]
        listing = self.facts.get("listing") or "/latest"
        # A category's own address may show only its top topics. robots.txt bars /l/ for tags.
        return [nightly("latest", f"{listing}/l/latest" if listing.startswith("/c/") else listing)]

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        is_private = b"invalid_access" in error.body and visit.depth > 0
        return is_private or super().is_harmless(visit, error)

    async def latest(self, visit: Visit, page: int | None) -> Part:
        listing = await self.fetch.json(f"{self.api}{visit.address}.json", {"page": page})
        topics = [
            (topic, seconds_of(topic.get("bumped_at"))) for topic in listing["topic_list"]["topics"]
        ]
        leads = [
            Lead("topic", str(topic["id"]), (topic["posts_count"], bumped_at), bumped_at)
            for topic, bumped_at in topics
            if not self.is_before_since(bumped_at)
        ]
        goes_on = bool(listing["topic_list"].get("more_topics_url"))
        return Part(leads=leads, more=[(page or 0) + 1] * goes_on)

    async def topic(self, visit: Visit, place: dict[str, Any] | None) -> Part:
        """A place is a query for further posts."""
        fields, announced = {"thread_id": visit.address}, None
        if place:
            reply = await self.fetch.json(f"{self.api}/t/{visit.address}/posts.json", place)
            posts = reply["post_stream"]["posts"]
            more = _after(posts) if "post_number" in place else []
        else:
            topic = await self.fetch.json(f"{self.api}/t/{visit.address}.json")
            posts, stream = topic["post_stream"]["posts"], topic["post_stream"].get("stream")
            fields["thread_title"] = topic["title"]
            fields["thread_url"] = f"{self.api}/t/{topic['slug']}/{visit.address}"
            announced = len(stream) if stream else topic["posts_count"]
            # A "mega topic" does not list its posts' ids.
            more = _others(posts, stream) if stream else _after(posts)
        thread = Thread(fields, self._comments(visit, posts), announced)
        return Part([thread], more=more, is_more_promised=True)

    def _comments(self, visit: Visit, posts: list[dict[str, Any]]) -> list[Comment]:
        # A reply names its parent by position, and the parent may have been on an earlier page.
        visit.notes |= {str(post["post_number"]): post["id"] for post in posts}
        return [self._comment(visit, post) for post in posts]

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


def _others(posts: list[dict[str, Any]], stream: list[int]) -> list[dict[str, Any]]:
    fetched = {post["id"] for post in posts}
    rest = [post_id for post_id in stream if post_id not in fetched]
    starts = range(0, len(rest), _POSTS_A_REQUEST)
    return [{"post_ids[]": rest[start : start + _POSTS_A_REQUEST]} for start in starts]


def _after(posts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"post_number": post["post_number"], "asc": "true"} for post in posts[-1:]]
