"""Reads a group's blocks: the author, date and body of each."""

import re
from typing import NamedTuple

from crawlers.extraction.authors import Author, choose_authors
from crawlers.extraction.bodies import Body, find_bodies
from crawlers.extraction.nodes import Node
from crawlers.extraction.stamps import Stamp, choose_stamps
from crawlers.extraction.template import Template

# How WordPress excerpts the page that sent a pingback.
_PING_EXCERPT = re.compile(r"\[(?:…|\.\.\.)\].*\[(?:…|\.\.\.)\]", re.S)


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
