"""Turns an HTML page, fetched or saved, into comments."""

import re
from collections.abc import Iterator

from w3lib.encoding import html_to_unicode

from crawlers.engine.items import Comment, ThreadItem, with_ids
from crawlers.html.extraction import UNKNOWN_SYSTEM, Page, read_page, without_paging
from crawlers.records.addresses import thread_id_of
from crawlers.records.rows import Record
from crawlers.records.sources import Source
from db.errors import BelowlineError

_DISQUS_FORUM = re.compile(
    r"""//([\w-]+)\.disqus\.com/(?:embed|count)\.js|disqus_?shortname["']?\s*[=:]\s*["']([\w-]+)""",
    re.I,
)


def as_thread(page: Page, thread_id: str, url: str | None) -> ThreadItem:
    comments: list[Comment] = [
        {
            "comment_id": comment.comment_id,
            "author": comment.author,
            "created_at": comment.created_at,
            "text": comment.text,
            "url": comment.url,
            "title": comment.title,
            "rating": comment.rating,
            "unclear_date": comment.date_text,
            "is_thread_author": comment.is_thread_author,
        }
        for comment in page.comments
    ]
    with_ids(comments, [comment.parent for comment in page.comments])
    author = next((c.author for c in page.comments if c.is_thread_author), page.author)
    return ThreadItem(thread_id, comments, page.title, author, url, page.announced)


def disqus_forum(html: str) -> str | None:
    match = _DISQUS_FORUM.search(html)
    return match[1] or match[2] if match else None


def script_advice(system: str, html: str) -> str:
    """Tells the user what to do about comments that are not in the page."""
    advice = "Describe the site's comment API in a `json` table: see docs/recipes.md."
    if system == "Disqus":
        forum = f"https://{disqus_forum(html) or 'FORUM'}.disqus.com"
        advice = f"Put a Disqus key in DISQUS_API_KEY and add {forum}, or load a Disqus export."
    name = "" if system == UNKNOWN_SYSTEM else f" ({system})"
    return f"Its comments load by script{name}, and are not in the page. {advice}"


def saved_page(data: bytes, name: str, source: Source) -> Iterator[Record]:
    header = source.encoding and f"text/html; charset={source.encoding}"
    _, html = html_to_unicode(header, data)
    page = read_page(html, "", source.date_order)
    if page.script_system and not page.comments:
        raise BelowlineError(script_advice(page.script_system, html))
    url = without_paging(page.canonical) if page.canonical and "://" in page.canonical else None
    thread = as_thread(page, thread_id_of(url) if url else name, url)
    for position, comment in enumerate(thread.comments, 1):
        del comment["is_thread_author"]
        yield position, thread.fields() | comment
