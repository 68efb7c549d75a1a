"""Reads Disqus's XML export: a list of threads, then a list of posts that point to them."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import orjson

from crawlers.files.moderation import moderated
from crawlers.files.opening import DataFile
from crawlers.files.xml import Element, child_texts, elements, name_of
from crawlers.records.disk_map import DiskMap, key_of
from crawlers.records.rows import DELETED, Record, Skipped
from crawlers.records.sources import Source

SUFFIXES = (".xml",)
_ROOT = re.compile(r"<disqus\s")
_ID = "{http://disqus.com/disqus-internals}id"


def recognise(file: DataFile, source: Source) -> str | None:
    return "a Disqus export" if file.head_text[:1] == "<" and _ROOT.search(file.head_text) else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    threads, positions = DiskMap(), count(1)
    thread_id = ""
    with file.open() as data:
        for element in elements(data, "thread", "post"):
            if name_of(element) == "post":
                thread = orjson.loads(threads[key_of(thread_id.encode())] or "{}")
                yield next(positions), _comment(element, {"thread_id": thread_id} | thread, source)
                thread_id = ""
            elif name_of(element.getparent()) == "post":
                thread_id = element.get(_ID, "")
            else:
                threads[key_of(element.get(_ID, "").encode())] = orjson.dumps(_thread(element))


def _thread(element: Element) -> dict[str, str | None]:
    thread = child_texts(element)
    return {
        "thread_title": thread.get("title"),
        "thread_url": thread.get("link"),
        "thread_author": _author(element),
    }


def _comment(element: Element, thread: dict[str, Any], source: Source) -> dict[str, Any] | Skipped:
    post, parent = child_texts(element), element.find("{*}parent")
    is_spam, is_deleted = post.get("isSpam") == "true", post.get("isDeleted") == "true"
    fields = thread | {
        "comment_id": element.get(_ID),
        "parent_id": None if parent is None else parent.get(_ID),
        "author": _author(element),
        "created_at": post.get("createdAt"),
        "text": DELETED if is_deleted and not is_spam else post.get("message"),
    }
    if is_spam:
        return moderated(fields, "spam", source)
    if is_deleted:  # It stays in as a placeholder, since replies may point to it.
        return moderated(fields, "trash", source) if source.moderation_labels else fields
    return moderated(fields, "held" if post.get("isApproved") == "false" else "approved", source)


def _author(element: Element) -> str | None:
    """Returns the user name, or the display name of a guest."""
    author = child_texts(next(element.iterfind("{*}author"), ()))
    return author.get("username") or author.get("name")
