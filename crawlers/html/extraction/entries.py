"""Reads the author, date and body of each block in a group, and a review's title and rating."""

import re
from typing import NamedTuple

from crawlers.html.extraction.authors import Author, choose_authors
from crawlers.html.extraction.bodies import Body, find_bodies, is_marked_as_text, schema_property
from crawlers.html.extraction.dates import DateNode, choose_dates
from crawlers.html.extraction.nodes import HEADINGS, Node
from crawlers.html.extraction.template import Template
from crawlers.html.extraction.vocabulary import AUTHOR, BODY, word_set

# WordPress excerpts the page that sent a pingback in this way.
_PING_EXCERPT = re.compile(r"\[(?:…|\.\.\.)\].*\[(?:…|\.\.\.)\]", re.S)
_NOT_PROSE = HEADINGS | {"a"}
_STARS = word_set("rating star stars sterne rated score")
_OUT_OF = re.compile(
    r"(\d\d?(?:[.,]\d+)?) ?(?:out of|of|von|sur|de|su|/) ?(?:5|10)\b|(\d) st", re.I
)


class CommentEntry(NamedTuple):
    block: Node
    # These are the block's own nodes, without its replies.
    parts: list[Node]
    body: Body
    author: Author | None
    date: DateNode | None

    @property
    def has_marked_author(self) -> bool:
        return bool(self.author and self.author.is_marked)

    @property
    def has_prose(self) -> bool:
        """Says whether a person wrote the body, and it is not links, counts or labels."""
        root, texts = self.body.root, [node for node in self.body.nodes if not node.tag]
        if is_marked_as_text(root) or (BODY & root.words and root.link_size < root.size):
            return True
        for text in texts:
            is_long = text.size > 25 or (text.size > 3 and text.parent and text.parent.tag == "p")
            if is_long and not any(node.tag in _NOT_PROSE for node in text.ancestry(3)):
                return True
        return False


def read_blocks(
    blocks: list[Node], dates: dict[Node, DateNode], others: list[Node]
) -> list[CommentEntry]:
    """`others` are blocks of another template, which may lie inside these."""
    template = Template(blocks, others)
    dated = (filter(dates.__contains__, template.unquoted(block)) for block in blocks)
    chosen = choose_dates([[(template.slot[n], dates[n]) for n in nodes] for nodes in dated])
    authors = choose_authors(template, dates)
    headers = [[each.node for each in pair if each] for pair in zip(authors, chosen, strict=True)]
    bodies = find_bodies(template, headers)
    return [
        CommentEntry(block, template.parts[block], body, author, date)
        for block, body, author, date in zip(blocks, bodies, authors, chosen, strict=True)
        if body.text and not _PING_EXCERPT.fullmatch(body.text)
    ]


def rating_of(entry: CommentEntry) -> str | None:
    for node in entry.parts:
        if "rating" in node.words and schema_property(node) == "ratingValue":
            return (node.get("content") or node.text).replace(",", ".") or None
    for node in (entry.block, *entry.parts):
        if not _STARS.isdisjoint(node.words) and node.size < 60:
            if re.fullmatch(r"\d(?:\.\d)?", stated := node.get("data-rating")):
                return stated
            labels = " ".join([*map(node.get, ("aria-label", "title", "alt")), node.text])
            if found := _OUT_OF.search(labels):
                return (found[1] or found[2]).replace(",", ".")
    return None


def title_of(entry: CommentEntry) -> str | None:
    body = set(entry.body.nodes)
    for node in entry.parts:
        if _is_title(node) and not (entry.author and node.contains(entry.author.node)):
            texts = node.walk(lambda part: _STARS & part.words)
            title = " ".join(text.text for text in texts if text.size and not text.tag)
            if title and node not in body:
                return title
    return None


def _is_title(node: Node) -> bool:
    if not 0 < node.size < 200 or AUTHOR & node.words:
        return False
    return node.tag in ("h2", "h3", "h4", "h5") or bool({"title", "headline"} & node.words)
