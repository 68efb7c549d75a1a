"""Hacker News, through Algolia's API, which gives a whole discussion in one reply."""

import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

from crawlers.engine.frontier import Lead, Visit, nightly
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.records.rows import DELETED
from crawlers.spiders.base import Facts, Spider
from db.errors import BelowlineError

_ITEM = "https://news.ycombinator.com/item?id={}"
_STORIES_A_REQUEST = 200
_REMOVED = ("", "[flagged]", "[dead]")
_QUOTED_PARAGRAPH = re.compile(r"<p>&gt;(.*?)(?=<p>|$)", re.S)


class HackerNews(Spider):
    name = "hackernews"
    title = "Hacker News"
    kinds = ("stories", "story")
    thread_kind = "story"
    default_api = "https://hn.algolia.com/api/v1"

    @classmethod
    def facts_from_address(cls, url: str) -> Facts | None:
        address = urlsplit(url)
        if address.hostname != "news.ycombinator.com":
            return None
        item = parse_qs(address.query).get("id", [""])[0] if address.path == "/item" else ""
        if not item.isdecimal() and address.path not in ("", "/", "/news"):
            raise BelowlineError("Of Hacker News, name the front page or one item?id=NUMBER.")
        return {"item": item}

    def start(self) -> list[Lead]:
        item = self.facts.get("item")
        return [nightly("story", item) if item else nightly("stories", self.url)]

    async def stories(self, visit: Visit, before: int | None) -> Part:
        """The front page, or with `since` every story that has comments."""
        since, until = self.bound("since"), self.bound("until")
        query: dict[str, Any] = {"tags": "front_page", "hitsPerPage": _STORIES_A_REQUEST}
        if since:
            # A search ends at its 1000th hit, so the time window moves and the page does not.
            before = before or (int(until.timestamp()) if until else None)
            limits = f"num_comments>0,created_at_i>={since.timestamp():.0f}"
            limits += f",created_at_i<={before}" if before else ""
            query |= {"tags": "story", "numericFilters": limits}
        hits = (await self.fetch.json(f"{self.api}/search_by_date", query))["hits"]
        leads = [
            Lead("story", hit["objectID"], hit.get("num_comments"), hit["created_at_i"])
            for hit in hits  # A job has no count.
        ]
        is_full = since and len(hits) == _STORIES_A_REQUEST
        return Part(leads=leads, more=[hits[-1]["created_at_i"]] if is_full else [])

    async def story(self, visit: Visit, _: None) -> Part:
        root = await self.fetch.json(f"{self.api}/items/{visit.address}")
        is_story = root["type"] != "comment"
        story_id = root["id"] if is_story else root["story_id"]
        fields = {
            "thread_id": str(story_id),
            "thread_title": root.get("title"),
            "thread_author": root.get("author") if is_story else None,
            "thread_url": _ITEM.format(story_id),
        }
        comments, below = [], _children(root) if is_story else [root]
        while below:
            item = below.pop()
            comments.append(_comment(item, story_id))
            below += _children(item)
        return Part([Thread(fields, comments)])


def _children(item: dict[str, Any]) -> list[dict[str, Any]]:
    """Last first, for a stack."""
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
