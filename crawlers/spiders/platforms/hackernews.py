"""Reads Hacker News through Algolia's API, which gives a whole discussion in one reply."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

from scrapy import Request
from scrapy.http import Response

from crawlers.engine.errors import read_json
from crawlers.engine.frontier import Link
from crawlers.engine.items import Comment, ThreadItem
from crawlers.engine.spider import CommentSpider, Output, Target, api_request
from crawlers.records.rows import DELETED
from db.errors import BelowlineError

_ITEM = "https://news.ycombinator.com/item?id={}"
_STORIES_A_REQUEST = 200
_REMOVED = ("", "[flagged]", "[dead]")
_QUOTED_PARAGRAPH = re.compile(r"<p>&gt;(.*?)(?=<p>|$)", re.S)


class HackerNewsSpider(CommentSpider):
    name = "hackernews"
    title = "Hacker News"
    kinds = ("stories", "story")
    thread_kind = "story"
    default_api = "https://hn.algolia.com/api/v1"

    @classmethod
    def match_url(cls, url: str) -> Target | None:
        address = urlsplit(url)
        if address.hostname != "news.ycombinator.com":
            return None
        item = parse_qs(address.query).get("id", [""])[0] if address.path == "/item" else ""
        if not item.isdecimal() and address.path not in ("", "/", "/news"):
            raise BelowlineError("Of Hacker News, name the front page or one item?id=NUMBER.")
        return {"item": item}

    async def start(self) -> AsyncIterator[Request]:
        item = self.target.get("item")
        yield self.follow(Link("story", item) if item else Link("stories", self.url))

    def request_stories(self, url: str, before: int | None) -> Request:
        """Asks for the front page, or with `since` for every story that has comments."""
        query: dict[str, Any] = {"tags": "front_page", "hitsPerPage": _STORIES_A_REQUEST}
        if self.since:
            # A search ends at its 1000th hit, so the time window moves and the page does not.
            before = before or (int(self.until.timestamp()) if self.until else None)
            limits = f"num_comments>0,created_at_i>={self.since.timestamp():.0f}"
            limits += f",created_at_i<={before}" if before else ""
            query |= {"tags": "story", "numericFilters": limits}
        return api_request(f"{self.api}/search_by_date", query, callback=self.parse_stories)

    def parse_stories(self, response: Response) -> Iterator[Output]:
        hits = read_json(response)["hits"]
        for hit in hits:
            count = hit.get("num_comments")  # A job has none.
            yield self.follow(Link("story", hit["objectID"], count, hit["created_at_i"]))
        if self.since and len(hits) == _STORIES_A_REQUEST:
            yield self.next_page(response, hits[-1]["created_at_i"])

    def request_story(self, item_id: str, page: None) -> Request:
        return api_request(f"{self.api}/items/{item_id}", callback=self.parse_story)

    def parse_story(self, response: Response) -> Iterator[Output]:
        root = read_json(response)
        is_story = root["type"] != "comment"
        story_id = root["id"] if is_story else root["story_id"]
        comments, stack = [], _reversed_children(root) if is_story else [root]
        while stack:
            item = stack.pop()
            comments.append(_comment(item, story_id))
            stack += _reversed_children(item)
        author = root.get("author") if is_story else None
        yield ThreadItem(str(story_id), comments, root.get("title"), author, _ITEM.format(story_id))


def _reversed_children(item: dict[str, Any]) -> list[dict[str, Any]]:
    return (item.get("children") or [])[::-1]


def _comment(item: dict[str, Any], story_id: int) -> Comment:
    text = (item.get("text") or "").removeprefix("<p>")
    words = text.removesuffix("</p>").strip()
    html = _QUOTED_PARAGRAPH.sub(r"<blockquote>\1</blockquote>", f"<p>{text}")
    return {
        "comment_id": item["id"],
        "parent_id": item["parent_id"] if item["parent_id"] != story_id else None,
        "author": item.get("author"),
        "created_at": item["created_at"],
        "text": DELETED if words in _REMOVED else html,
        "url": _ITEM.format(item["id"]),
        "skipped": "not published yet" if words == "[delayed]" else None,
    }
