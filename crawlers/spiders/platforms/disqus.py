"""Disqus, through its API: a whole forum, or the thread of one article."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from scrapy.http import Response, TextResponse

from crawlers.engine.budget import CapReachedError
from crawlers.engine.fetching import LICENSED, WANTS_JSON, Fetcher, FetchError, parse_json
from crawlers.engine.frontier import Lead, Visit, nightly, seconds_of
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.html.pages import disqus_forum
from crawlers.records.rows import DELETED
from crawlers.spiders.base import Facts, Night, Spider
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


class Disqus(Spider):
    name = "disqus"
    title = "Disqus"
    kinds = ("forum", "discussion")
    thread_kind = "discussion"
    key_variable = "DISQUS_API_KEY"
    default_api = "https://disqus.com/api/3.0"

    def __init__(self, night: Night, facts: Facts) -> None:
        super().__init__(night, facts)
        if "forum" not in facts:
            raise BelowlineError("The page names no Disqus forum. Use https://FORUM.disqus.com.")

    @classmethod
    def facts_from_address(cls, url: str) -> Facts | None:
        match = _FORUM_ADDRESS.fullmatch(url)
        return match and {"forum": match[1] or match[2]}

    @classmethod
    async def facts_from_page(cls, response: Response, fetch: Fetcher) -> Facts | None:
        html = response.text if isinstance(response, TextResponse) else ""
        forum = disqus_forum(html)
        if not forum or not os.environ.get(cls.key_variable):
            return None
        if not urlsplit(response.url).path.strip("/") or "disqus_thread" not in html:
            return {"forum": forum}
        # A thread keeps the address at which it was first seen, so its identifier is surer.
        named = _IDENTIFIER.search(html)
        return {"forum": forum, "article": f"ident:{named[2]}" if named else f"link:{response.url}"}

    def start(self) -> list[Lead]:
        article = self.facts.get("article")
        return [nightly("discussion", article) if article else nightly("forum", self.url)]

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        return visit.depth > 0 and error.said("code") == _BAD_ARGUMENT

    async def forum(self, visit: Visit, cursor: str | None) -> Part:
        posts, more = await self._posts("forums", cursor)
        if not posts:
            return Part(more=more, goes_on=True)
        dates = [seconds_of(post["createdAt"]) or 0 for post in posts]
        oldest = min(dates)
        is_known = visit.mark is not None and oldest < visit.mark - _OVERLAP_SECONDS
        threads = _threads(posts)
        leads = [
            Lead("discussion", name, thread.comments[0]["comment_id"], delivered_as=name)
            for name, thread in threads.items()
        ]
        more = [] if is_known or self.is_before_since(oldest) else more
        return Part([*threads.values()], leads, more, False, max(dates))

    async def discussion(self, visit: Visit, cursor: str | None) -> Part:
        posts, more = await self._posts("threads", cursor, thread=visit.address)
        emptied = [Thread({"thread_id": visit.thread_id}, [])] if visit.thread_id else []
        threads = [*_threads(posts).values()] or emptied
        return Part(threads, more=more, goes_on=not posts, is_more_promised=True)

    async def _posts(
        self, of: str, cursor: str | None, **query: Any
    ) -> tuple[list[Any], list[str]]:
        """Newest first."""
        usual = {"forum": self.facts["forum"], "related": "thread", "limit": 100, "cursor": cursor}
        url = f"{self.api}/{of}/listPosts.json"
        query = usual | query | {"api_key": self.key}
        try:
            response = await self.fetch.get(url, query, headers=WANTS_JSON, meta=LICENSED)
            if (reply := parse_json(response))["code"]:
                raise FetchError(url, "it refuses", response)
        except FetchError as error:
            if error.said("code") in _OVER_THE_LIMIT:
                raise CapReachedError("It used up Disqus's quota for the hour") from None
            raise error.explained(error.said("response")) from None
        # There is a next cursor even on the last page.
        return reply["response"], [reply["cursor"]["next"]] * reply["cursor"]["hasNext"]


def _threads(posts: list[dict[str, Any]]) -> dict[str, Thread]:
    threads: dict[str, Thread] = {}
    for post in posts:
        about = post["thread"] if isinstance(post["thread"], dict) else {"id": post["thread"]}
        fields = {
            "thread_id": about["id"],
            "thread_title": about.get("title"),
            "thread_url": about.get("link"),
        }
        thread = threads.setdefault(about["id"], Thread(fields, [], about.get("posts")))
        thread.comments.append(_comment(post))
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
