"""One page's comments, facts and links."""

import re
from html import escape
from typing import Literal
from urllib.parse import urljoin

from crawlers.extraction.paging import other_pages
from crawlers.extraction.results import Page, PageComment
from crawlers.extraction.tree import Node, Tree


def read_page(html: str, url: str, date_order: Literal["dmy", "mdy"] | None = None) -> Page:
    tree = Tree(html)
    anchors = [a for a in tree.tagged("a") if a.get("href")]
    heads = [(link, urljoin(url, link.get("href"))) for link in tree.tagged("link")]
    return Page(
        comments=_comments(tree, url),
        title=next((node.text for node in tree.tagged("h1")), None),
        author=None,
        published_at=None,
        canonical=next((to for link, to in heads if link.get("rel") == "canonical"), None),
        announced=None,
        other_pages=other_pages((urljoin(url, a.get("href")) for a in anchors), url),
        links=[
            (urljoin(url, a.get("href")), a.text) for a in anchors if "nofollow" not in a.get("rel")
        ],
        feeds=[to for link, to in heads if re.search("rss|atom", link.get("type"))],
        script_system=None,
    )


def _comments(tree: Tree, url: str) -> list[PageComment]:
    blocks: list[Node] = []
    comments = []
    for block in tree.nodes:
        if not re.fullmatch(r"comment-\d+", block.get("id")) or "pingback" in block.words:
            continue
        inside = block.subtree()
        if body := next((n for n in inside if {"comment", "content"} <= n.words), None):
            comments.append(
                PageComment(
                    f"<div>{escape(body.text)}</div>",
                    block.get("id").removeprefix("comment-"),
                    max((i for i, b in enumerate(blocks) if b.holds(block)), default=None),
                    next((n.text for n in inside[1:] if {"fn", "name"} & n.words), None),
                    next((n.get("datetime") for n in inside if n.tag == "time"), None),
                    url=urljoin(url, f"#{block.get('id')}"),
                )
            )
            blocks.append(block)
    return comments
