"""Reads one page's comments, metadata and links."""

import re

from crawlers.html.extraction.clean_html import to_html
from crawlers.html.extraction.comments import find_entries
from crawlers.html.extraction.date_text import machine_date, order_of
from crawlers.html.extraction.dates import find_dates
from crawlers.html.extraction.entries import CommentEntry, rating_of, title_of
from crawlers.html.extraction.ids import find_ids, find_parents
from crawlers.html.extraction.linked_data import find_items, listed_comments
from crawlers.html.extraction.metadata import PageMetadata
from crawlers.html.extraction.nodes import Node
from crawlers.html.extraction.results import Page, PageComment
from crawlers.html.extraction.scoring import BlockScorer
from crawlers.html.extraction.tree import Tree, parsed
from crawlers.html.extraction.urls import PageUrls, other_pages, without_paging
from crawlers.html.extraction.vocabulary import OWNER_RESPONSE, word_set
from crawlers.html.extraction.widgets import script_system
from crawlers.records.sources import DateOrder

_AUTHOR_CLASS = re.compile(
    r"by-?post-?author|by-(?:node|article)-author|blog-author|(?:thread|topic)-?(?:starter|author)"
    r"|is-(?:op|author|submitter)\b|\bsubmitter\b|owner-?(?:response|reply)"
)
_ROLES = word_set("bypostauthor author starter threadstarter op submitter owner showtopicauthor")
_AUTHOR_BADGE = re.compile(
    r"OP$|(?i:(?:post|topic|thread) (?:author|starter)|original poster|themen(?:starter|ersteller))"
)


def read_page(html: str, url: str, date_order: DateOrder | None = None) -> Page:
    """`date_order` says how to read 02/05/2019. Without it, the page's dates or language do."""
    with parsed(html) as tree:
        return _read(tree, url, date_order)


def _read(tree: Tree, url: str, date_order: DateOrder | None) -> Page:
    urls = PageUrls(tree, url)
    dates = find_dates(tree)
    scorer = BlockScorer(tree, urls)
    entries = find_entries(tree, scorer, dates)
    language = next((node.get("lang") or node.get("xml:lang") for node in tree.tagged("html")), "")
    date_texts = (written for date in dates.values() for written in date[1:] if written)
    order = date_order or order_of(date_texts, language)
    items = find_items(tree)
    metadata = PageMetadata(tree, items, entries[0].block.index if entries else len(tree.nodes))
    comments = _comments(entries, urls, order) if entries else listed_comments(items)
    author, published_at = metadata.author(), metadata.published_at(dates, order)
    if comments and scorer.is_forum:
        is_first_page = without_paging(url) == url.partition("#")[0]
        author = comments[0].author if is_first_page else None
        if is_first_page:
            published_at = machine_date(comments[0].created_at or "") or published_at
        comments = _as_forum_posts(comments, author)
    anchors = _anchors(tree, entries, urls)
    return Page(
        comments=comments,
        title=metadata.title(),
        author=author,
        published_at=published_at,
        canonical=urls.canonical,
        announced=metadata.announced(len(comments)),
        other_pages=other_pages(anchors, url, urls.canonical),
        links=[
            (address, node.text)
            for address, node in anchors
            if node.tag == "a" and "nofollow" not in node.get("rel").lower()
        ],
        feeds=[
            address
            for address, node in anchors
            if node.tag == "link" and re.search("rss|atom", node.get("type"))
        ],
        script_system=None if comments else script_system(tree),
    )


def _as_forum_posts(posts: list[PageComment], starter: str | None) -> list[PageComment]:
    # Posts that are all nested in the first answer the thread. A chain comes from an unclosed tag.
    is_one_tree = all(post.parent is not None for post in posts[1:])
    is_chain = len(posts) > 3 and all(post.parent == n for n, post in enumerate(posts[1:]))
    return [
        post._replace(
            parent=None if is_chain or (is_one_tree and post.parent == 0) else post.parent,
            is_thread_author=post.is_thread_author or bool(starter and post.author == starter),
        )
        for post in posts
    ]


def _anchors(tree: Tree, entries: list[CommentEntry], urls: PageUrls) -> list[tuple[str, Node]]:
    """Returns the site's own links, and not those that readers wrote."""
    written = {node for entry in entries for node in entry.body.nodes if node.tag == "a"}
    links = [
        node for node in tree.tagged("link") if node.get("rel") in ("alternate", "next", "prev")
    ]
    links += [node for node in tree.tagged("a") if node not in written]
    return [(address, node) for node in links if (address := urls.absolute(node.get("href")))]


def _comments(
    entries: list[CommentEntry], urls: PageUrls, order: DateOrder | None
) -> list[PageComment]:
    found_ids = find_ids(entries)
    parents = find_parents(entries, found_ids)
    page = urls.url.partition("#")[0]
    comments = []
    for entry, found_id, parent in zip(entries, found_ids, parents, strict=True):
        created_at = entry.date.read(order) if entry.date else None
        rating = rating_of(entry)
        is_review = rating or "review" in entry.block.words
        comments.append(
            PageComment(
                text=to_html(entry.body, urls.absolute),
                comment_id=found_id.comment_id if found_id else None,
                parent=parent,
                author=entry.author.name if entry.author else None,
                created_at=created_at,
                date_text=entry.date.text if entry.date and not created_at else None,
                url=f"{page}#{found_id.anchor}" if found_id and found_id.anchor else None,
                title=title_of(entry) if is_review else None,
                rating=rating,
                is_thread_author=_is_by_thread_author(entry),
            )
        )
    return comments


def _is_by_thread_author(entry: CommentEntry) -> bool:
    block, body = entry.block, set(entry.body.nodes)
    wrapper = [block.parent] if block.parent and block.parent.tag == "li" else []
    for node in (block, *wrapper, *entry.parts):
        if node.tag:
            if _ROLES & node.words and _AUTHOR_CLASS.search(node.get("class").lower()):
                return True
        elif node.size < 50 and node not in body and _is_badge(node.raw.strip()):
            return True
    return False


def _is_badge(label: str) -> bool:
    return bool(_AUTHOR_BADGE.match(label) or OWNER_RESPONSE.match(label))
