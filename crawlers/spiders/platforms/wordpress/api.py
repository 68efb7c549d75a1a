"""WordPress's REST API: finding it, asking it, and what its answers mean."""

import html
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy.http import Response, TextResponse

from crawlers.engine.fetching import WANTS_JSON, Fetcher, FetchError, parse_json
from crawlers.engine.paging import Comment, Thread
from crawlers.html.extraction import without_paging
from crawlers.records.addresses import thread_id_of
from crawlers.spiders.base import Facts

PAGE_SIZE = 100
_API_LINK = re.compile(r'<([^>]+)>; rel="https://api\.w\.org/"')
_POST_LINK = re.compile(r"wp/v2/(?:posts|pages)/(\d+)")
_FIELDS = "id,post,parent,author,author_name,date_gmt,content,link,_links.up,_embedded"


class Listing(NamedTuple):
    items: list[dict[str, Any]]
    total: int
    pages: int


class Api:
    def __init__(
        self, fetch: Fetcher, root: str, since: datetime | None, until: datetime | None
    ) -> None:
        self._fetch, self._root = fetch, root
        # Both bounds are exclusive. Without an offset they would be read as the site's local time.
        self._bounds = {
            "after": since and (since - timedelta(seconds=1)).isoformat(),
            "before": until and (until + timedelta(microseconds=1)).isoformat(),
        }
        self._names: dict[int, str | None] = {0: None}

    async def comments(self, posts: str | None, page: int = 1, **query: object) -> Listing:
        """Newest first. The totals include comments on private posts, which the items leave out."""
        usual = {"per_page": PAGE_SIZE, "orderby": "id", "_embed": "up", "_fields": _FIELDS}
        response = await self._fetch.get(
            f"{self._root}/wp/v2/comments",
            {"post": posts, "page": page, **usual, **query, **self._bounds},
            headers=WANTS_JSON,
        )
        items = parse_json(response)
        total, pages = (response.headers.get(f"X-WP-{name}") for name in ("Total", "TotalPages"))
        if not isinstance(items, list) or total is None or pages is None:
            raise FetchError(response.url, "the reply is not a list of comments", response)
        return Listing(items, int(total), int(pages))

    async def threads(self, items: list[dict[str, Any]]) -> dict[str, Thread]:
        """By the id of their post."""
        by_post = defaultdict(list)
        for item in items:
            by_post[str(item["post"])].append(item)
        posts = {
            key: its[0].get("_embedded", {}).get("up", [{}])[0] for key, its in by_post.items()
        }
        await self._look_up({post.get("author", 0) for post in posts.values()})
        return {key: self._thread(posts[key], its[::-1]) for key, its in by_post.items()}

    async def _look_up(self, user_ids: set[int]) -> None:
        if unknown := sorted(user_ids - self._names.keys()):
            self._names |= dict.fromkeys(unknown)
            query = {"include": ",".join(map(str, unknown)), "per_page": PAGE_SIZE}
            # Many sites hide their users, some behind a message in place of the list.
            with suppress(FetchError, TypeError):
                users = await self._fetch.json(f"{self._root}/wp/v2/users", query)
                self._names |= {user["id"]: html.unescape(user["name"]) for user in users}

    def _thread(self, post: dict[str, Any], items: list[dict[str, Any]]) -> Thread:
        url = post.get("link") or without_paging(items[0]["link"])
        title = re.sub("<[^<>]*>", "", post.get("title", {}).get("rendered", ""))
        author_id = post.get("author", 0)
        fields = {
            "thread_id": thread_id_of(url),
            "thread_url": url,
            "thread_title": html.unescape(title),
            "thread_author": self._names[author_id],
        }
        return Thread(fields, [_comment(item, author_id) for item in items])


def _comment(item: dict[str, Any], post_author: int) -> Comment:
    return {
        "comment_id": item["id"],
        "parent_id": item["parent"] or None,
        "author": html.unescape(item["author_name"]),
        "created_at": f"{item['date_gmt']}Z",
        "text": item["content"]["rendered"],
        "url": item["link"],
        "is_thread_author": item["author"] == post_author != 0,
    }


async def find_api(response: Response, fetch: Fetcher) -> Facts | None:
    """For a site's front page or one post, if the API is open and has comments."""
    links = b", ".join(response.headers.getlist("Link")).decode("latin-1")
    if isinstance(response, TextResponse):
        for link in response.css('link[rel="https://api.w.org/"]::attr(href)').getall():
            links += f', <{link}>; rel="https://api.w.org/"'
        links += str(response.css('link[type="application/json"]::attr(href)').get())
    if not (api := _API_LINK.search(links)):
        return None
    root, start = response.urljoin(api[1]).rstrip("/"), urlsplit(response.url)
    home = re.sub(r"/(?:wp-json|index\.php).*", "", urlsplit(root).path).rstrip("/")
    is_home = start.path.rstrip("/") == home and not start.query
    post = None if is_home else _POST_LINK.search(links)
    if not is_home and not post:
        return None
    try:
        listing = await Api(fetch, root, None, None).comments(None, per_page=1)
    except FetchError as error:
        if error.is_dead_end or error.status in (200, 400, 401, 403):
            return None
        raise
    return {"api": root, "post": post and post[1]} if listing.total else None
