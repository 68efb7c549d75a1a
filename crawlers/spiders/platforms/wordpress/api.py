"""Finds WordPress's REST API, builds its requests and reads its replies."""

import html
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response, TextResponse

from crawlers.engine.errors import DeadLinkError, FetchError, read_json
from crawlers.engine.items import Comment, ThreadItem
from crawlers.engine.spider import Target, api_request
from crawlers.html.extraction import without_paging
from crawlers.records.addresses import thread_id_of

PAGE_SIZE = 100
_API_LINK = re.compile(r'<([^>]+)>; rel="https://api\.w\.org/"')
_POST_LINK = re.compile(r"wp/v2/(?:posts|pages)/(\d+)")
_FIELDS = "id,post,parent,author,author_name,date_gmt,content,link,_links.up,_embedded"


class CommentList(NamedTuple):
    """Holds one page of comments, newest first. Only the totals count those on private posts."""

    items: list[dict[str, Any]]
    total: int
    pages: int


def read_comments(response: Response) -> CommentList:
    items = read_json(response)
    total, pages = (response.headers.get(f"X-WP-{name}") for name in ("Total", "TotalPages"))
    if not isinstance(items, list) or total is None or pages is None:
        raise FetchError(response.url, "the reply is not a list of comments", response)
    return CommentList(items, int(total), int(pages))


class WordPressApi:
    def __init__(self, root: str, since: datetime | None, until: datetime | None) -> None:
        self._root = root
        # Both bounds are exclusive. Without an offset they would be read as the site's local time.
        self._period = {
            "after": (since - timedelta(seconds=1)).isoformat() if since else None,
            "before": (until + timedelta(microseconds=1)).isoformat() if until else None,
        }
        self._user_names: dict[int, str | None] = {0: None}

    def comments(
        self, post_ids: str | None, page: int | None, size: int = PAGE_SIZE, **options: Any
    ) -> Request:
        query = {"post": post_ids, "page": page or 1, "per_page": size, "orderby": "id"}
        query |= {"_embed": "up", "_fields": _FIELDS, **self._period}
        return api_request(f"{self._root}/wp/v2/comments", query, **options)

    async def threads(self, items: list[dict[str, Any]]) -> dict[str, ThreadItem]:
        """Groups the comments by the id of their post, and looks up the posts' authors."""
        by_post = defaultdict(list)
        for item in items:
            by_post[str(item["post"])].append(item)
        posts = {
            post_id: comments[0].get("_embedded", {}).get("up", [{}])[0]
            for post_id, comments in by_post.items()
        }
        await self._look_up_users({post.get("author", 0) for post in posts.values()})
        return {key: self._thread(post, by_post[key][::-1]) for key, post in posts.items()}

    async def _look_up_users(self, user_ids: set[int]) -> None:
        if unknown := sorted(user_ids - self._user_names.keys()):
            self._user_names |= dict.fromkeys(unknown)
            query = {"include": ",".join(map(str, unknown)), "per_page": PAGE_SIZE}
            # Many sites hide their users, some behind a message in place of the list.
            with suppress(FetchError, TypeError):
                users = read_json(await api_request(f"{self._root}/wp/v2/users", query))
                self._user_names |= {user["id"]: html.unescape(user["name"]) for user in users}

    def _thread(self, post: dict[str, Any], items: list[dict[str, Any]]) -> ThreadItem:
        url = post.get("link") or without_paging(items[0]["link"])
        title = html.unescape(re.sub("<[^<>]*>", "", post.get("title", {}).get("rendered", "")))
        author_id = post.get("author", 0)
        comments = [_comment(item, author_id) for item in items]
        return ThreadItem(thread_id_of(url), comments, title, self._user_names[author_id], url)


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


async def find_api(response: Response) -> Target | None:
    """Returns the target for a site's front page or a post, if its API is open and has comments."""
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
        total = read_comments(await WordPressApi(root, None, None).comments(None, 1, size=1)).total
    except FetchError as error:
        if isinstance(error, DeadLinkError) or error.status in (200, 400, 401, 403):
            return None
        raise
    return {"api": root, "post": post and post[1]} if total else None
