"""Reads a group's blocks: the author, date and body of each."""

import re
from typing import NamedTuple

from crawlers.html.extraction.authors import Author, choose_authors
from crawlers.html.extraction.bodies import Body, find_bodies, is_marked_as_text
from crawlers.html.extraction.nodes import HEADINGS, Node
from crawlers.html.extraction.stamps import Stamp, choose_stamps
from crawlers.html.extraction.template import Template
from crawlers.html.extraction.vocabulary import BODY

# How WordPress excerpts the page that sent a pingback.
_PING_EXCERPT = re.compile(r"\[(?:…|\.\.\.)\].*\[(?:…|\.\.\.)\]", re.S)
_NOT_PROSE = HEADINGS | {"a"}


class Entry(NamedTuple):
    block: Node
    # The block's own nodes, without its replies.
    parts: list[Node]
    body: Body
    author: Author | None
    stamp: Stamp | None

    @property
    def has_marked_author(self) -> bool:
        return bool(self.author and self.author.is_marked)

    @property
    def has_prose(self) -> bool:
        """Whether the body is something that a person wrote, and not links, counts or labels."""
        root, texts = self.body.root, [node for node in self.body.nodes if not node.tag]
        if is_marked_as_text(root) or (BODY & root.words and root.link_size < root.size):
            return True
        for text in texts:
            is_long = text.size > 25 or (text.size > 3 and text.parent and text.parent.tag == "p")
            if is_long and not any(node.tag in _NOT_PROSE for node in text.lineage(3)):
                return True
        return False


def read_blocks(blocks: list[Node], stamps: dict[Node, Stamp], others: list[Node]) -> list[Entry]:
    """`others` are blocks of another template, which may lie inside these."""
    template = Template(blocks, others)
    dated = (filter(stamps.__contains__, template.unquoted(block)) for block in blocks)
    dates = choose_stamps([[(template.slot[n], stamps[n]) for n in nodes] for nodes in dated])
    authors = choose_authors(template, stamps)
    headers = [[each.node for each in pair if each] for pair in zip(authors, dates, strict=True)]
    bodies = find_bodies(template, headers)
    return [
        Entry(block, template.parts[block], body, author, stamp)
        for block, body, author, stamp in zip(blocks, bodies, authors, dates, strict=True)
        if body.text and not _PING_EXCERPT.fullmatch(body.text)
    ]
