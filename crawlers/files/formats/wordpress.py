"""WordPress's own export (WXR): posts, each holding its comments."""

import html
import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple

from crawlers.addresses import thread_id_of
from crawlers.files.moderation import Verdict, moderated
from crawlers.files.opening import DataFile
from crawlers.files.xml import Element, child_texts, elements, name_of
from crawlers.rows import Record, Skipped
from crawlers.sources import Source

_NAMESPACE = re.compile(r"<rss\s[^>]*wordpress\.org/export/")
_WRITTEN_BY_READERS = ("", "comment", "review")
_VERDICTS: dict[str, Verdict] = {"1": "approved", "0": "held", "spam": "spam"}


class _User(NamedTuple):
    id: str | None
    login: str
    name: str


def recognise(file: DataFile, source: Source) -> str | None:
    return "a WordPress export" if _NAMESPACE.search(file.head_text) else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    users: dict[str, _User] = {}
    post, positions = None, count(1)
    with file.open() as data:
        for element in elements(data, "author", "item", "comment"):
            if (name := name_of(element)) == "comment":
                post = post or child_texts(
                    takewhile(lambda child: name_of(child) != "comment", element.getparent())
                )
                yield next(positions), _comment(element, post, users, source)
            elif name == "item":
                post = None
            elif login := (user := child_texts(element)).get("author_login"):
                name = user.get("author_display_name") or login
                users[login] = _User(user.get("author_id"), login, name)


def _comment(
    element: Element, post: dict[str, str], users: dict[str, _User], source: Source
) -> dict[str, Any] | Skipped:
    comment = {name.removeprefix("comment_"): text for name, text in child_texts(element).items()}
    if (kind := comment.get("type", "")) not in _WRITTEN_BY_READERS:
        return Skipped(kind[:30])
    login = post.get("creator", "")
    writer = users.get(login, _User(None, login, login))
    author, user_id = comment.get("author", ""), comment.get("user_id", "0")
    # A comment keeps the name that its author had at the time.
    is_writer = user_id != "0" and (user_id == writer.id or author == login)
    link, in_utc = post.get("link", ""), comment.get("date_gmt", "0000")
    meta = map(child_texts, element.iterfind("{*}commentmeta"))
    fields = {
        "thread_id": thread_id_of(link) if link else post.get("post_id"),
        "thread_title": html.unescape(post.get("title", "")),
        "thread_author": html.unescape(writer.name),
        "thread_url": link,
        "comment_id": comment.get("id"),
        "parent_id": None if comment.get("parent") == "0" else comment.get("parent"),
        "author": html.unescape(writer.name if is_writer else author),
        "created_at": comment.get("date") if in_utc[:4] in ("", "0000") else f"{in_utc}Z",
        "url": link and f"{link}#comment-{comment.get('id')}",
        "rating": next((m.get("meta_value") for m in meta if m.get("meta_key") == "rating"), None),
        "text": comment.get("content"),
    }
    return moderated(fields, _VERDICTS.get(comment.get("approved", "1"), "trash"), source)
