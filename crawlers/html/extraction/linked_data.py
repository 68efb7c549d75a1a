"""Reads a page's subject and its comments from schema.org markup in JSON-LD."""

import json
import re
from collections.abc import Iterator
from html import escape, unescape
from typing import Any

from crawlers.html.extraction.date_text import machine_date
from crawlers.html.extraction.results import PageComment
from crawlers.html.extraction.tree import Tree

SchemaItem = dict[str, Any]

_SUBJECT = re.compile(r"Article|Posting|Question|Recipe|Product|VideoObject")
_COMMENT_KEYS = ("comment", "comments", "review", "reviews", "acceptedAnswer", "suggestedAnswer")


def find_items(tree: Tree) -> list[SchemaItem]:
    """Returns what the page describes, without the things that those refer to."""
    waiting: list[Any] = []
    for script in tree.tagged("script"):
        if "ld+json" in script.get("type"):
            try:
                waiting.append(json.loads(script.raw, strict=False))
            except (ValueError, RecursionError):
                continue
    items = []
    for value in waiting:
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict) and "FAQPage" not in str(value.get("@type")):
            items.append(value)
            waiting += (value.get("@graph"), value.get("mainEntity"))
    return items


def subject_of(items: list[SchemaItem]) -> SchemaItem:
    """Returns the one article, thread or product. A listing has several, and so none."""
    subjects = [item for item in items if _SUBJECT.search(str(item.get("@type")))]
    titles = {text_of(item, "headline", "name") for item in subjects}
    return subjects[0] if 0 < len(titles) < 3 else {}


def text_of(item: SchemaItem, *keys: str) -> str | None:
    for key in keys:
        value = item.get(key)
        value = value[0] if isinstance(value, list) and value else value
        value = value.get("name", value.get("ratingValue")) if isinstance(value, dict) else value
        if isinstance(value, str | int | float) and (text := unescape(str(value)).strip()):
            # JSON can spell half a character, which cannot be stored.
            return text.encode(errors="replace").decode().replace("\0", "")
    return None


def date_of(item: SchemaItem) -> str | None:
    return machine_date(text_of(item, "datePublished", "dateCreated", "commentTime") or "")


def listed_comments(items: list[SchemaItem]) -> list[PageComment]:
    subject = subject_of(items)
    is_thread = bool(re.search("Forum|Question", str(subject.get("@type"))))
    tops = [subject] if is_thread else list(_replies(subject))
    tops += [item for item in items if item.get("@type") in ("Comment", "UserComments")]
    waiting: list[tuple[SchemaItem, int | None]] = [(item, None) for item in reversed(tops)]
    comments: list[PageComment] = []
    while waiting:
        item, parent = waiting.pop()
        if comment := _comment(item, parent):
            parent = None if item is subject else len(comments)
            comments.append(comment)
        waiting += [(reply, parent) for reply in reversed(list(_replies(item)))]
    return comments


def _replies(item: SchemaItem) -> Iterator[SchemaItem]:
    for key in _COMMENT_KEYS:
        value = item.get(key)
        values = value if isinstance(value, list) else [value]
        yield from (reply for reply in values if isinstance(reply, dict))


def _comment(item: SchemaItem, parent: int | None) -> PageComment | None:
    text = text_of(item, "text", "reviewBody", "commentText", "articleBody", "description")
    author = text_of(item, "author", "creator")
    if not text or not author:
        return None
    paragraphs = re.sub(r"</?[a-z][^<>]*>", "", re.sub(r"<br ?/?>|</p>", "\n", text)).strip()
    address = text_of(item, "url", "@id") or ""
    number = re.search(r"#\D*(\d+)$", address[-100:])
    rating = text_of(item, "reviewRating")
    return PageComment(
        text="<div>{}</div>".format(escape(paragraphs, quote=False).replace("\n", "<br>")),
        comment_id=number[1] if number else text_of(item, "identifier"),
        parent=parent,
        author=author,
        created_at=date_of(item),
        url=address if number and address.startswith(("http://", "https://")) else None,
        title=text_of(item, "name", "headline") if rating else None,
        rating=rating,
    )
