"""Reads WordPress's own export (WXR), in which each post holds its comments."""

import html
import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple

from crawlers.files.moderation import Moderation, moderated
from crawlers.files.opening import DataFile
from crawlers.files.xml import Element, child_texts, elements, name_of
from crawlers.records.addresses import thread_id_of
from crawlers.records.rows import Record, Skipped
from crawlers.records.sources import Source

SUFFIXES = (".xml", ".wxr")
_NAMESPACE = re.compile(r"<rss\s[^>]*wordpress\.org/export/")
_WRITTEN_BY_READERS = ("", "comment", "review")
# "closed" is the status of a forum topic that takes no more replies.
_PUBLIC_STATUSES = ("publish", "closed")
_MODERATION: dict[str, Moderation] = {"1": "approved", "0": "held", "spam": "spam"}


class _User(NamedTuple):
    id: str | None
    login: str
    name: str


class _Post(NamedTuple):
    writer: _User
    thread: dict[str, str]
    is_public: bool


def recognise(file: DataFile, source: Source) -> str | None:
    is_export = file.head_text[:1] == "<" and _NAMESPACE.search(file.head_text)
    return "a WordPress export" if is_export else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    users: dict[str, _User] = {}
    hidden: set[str | None] = set()  # These are the ids of the posts that readers cannot open.
    post, positions = None, count(1)
    with file.open() as data:
        for element in elements(data, "author", "item", "comment"):
            if (name := name_of(element)) == "comment":
                post = post or _post(element.getparent(), users, hidden)
                yield next(positions), _comment(element, post, source)
            elif name == "item":
                if post is None:
                    _post(element, users, hidden)
                post = None
            elif login := (user := child_texts(element)).get("author_login"):
                name = user.get("author_display_name") or login
                users[login] = _User(user.get("author_id"), login, html.unescape(name))


def _post(item: Element, users: dict[str, _User], hidden: set[str | None]) -> _Post:
    """Adds a post that is not public to `hidden`, since its attachments are hidden with it."""
    post = child_texts(takewhile(lambda child: name_of(child) != "comment", item))
    login, link = post.get("creator", ""), post.get("link", "")
    writer = users.get(login, _User(None, login, login))
    thread = {
        "thread_id": thread_id_of(link) if link else post.get("post_id", ""),
        "thread_title": html.unescape(post.get("title", "")),
        "thread_author": writer.name,
        "thread_url": link,
    }
    status = post.get("status") or "publish"
    is_published = (
        post.get("post_parent") not in hidden if status == "inherit" else status in _PUBLIC_STATUSES
    )
    if not (is_public := is_published and not post.get("post_password")):
        hidden.add(post.get("post_id", ""))
    return _Post(writer, thread, is_public)


def _comment(element: Element, post: _Post, source: Source) -> dict[str, Any] | Skipped:
    if not post.is_public:
        return Skipped("on a private, draft or protected post")
    comment = child_texts(element)
    get = comment.get
    if (kind := get("comment_type", "")) not in _WRITTEN_BY_READERS:
        return Skipped(kind[:30])
    author, user_id = get("comment_author", ""), get("comment_user_id", "0")
    # A comment keeps the name that its author had at the time.
    is_writer = user_id != "0" and (user_id == post.writer.id or author == post.writer.login)
    link, in_utc = post.thread["thread_url"], get("comment_date_gmt", "")
    fields = post.thread | {
        "comment_id": get("comment_id"),
        "parent_id": None if get("comment_parent") == "0" else get("comment_parent"),
        "author": post.writer.name if is_writer else html.unescape(author),
        "created_at": get("comment_date") if in_utc[:4] in ("", "0000") else f"{in_utc}Z",
        "url": link and f"{link}#comment-{get('comment_id')}",
        "rating": _rating(element) if "commentmeta" in comment else None,
        "text": get("comment_content"),
    }
    return moderated(fields, _MODERATION.get(get("comment_approved", "1"), "trash"), source)


def _rating(element: Element) -> str | None:
    """Returns the rating of a shop's product review."""
    notes = map(child_texts, element.iterfind("{*}commentmeta"))
    return next((one.get("meta_value") for one in notes if one.get("meta_key") == "rating"), None)
