"""Finds the group of blocks that are the page's comments, and reads each of them."""

from typing import NamedTuple

from crawlers.extraction.authors import Author, choose_authors, name_landmarks
from crawlers.extraction.bodies import Body, find_bodies
from crawlers.extraction.groups import Group, find_groups, with_lookalikes
from crawlers.extraction.stamps import Stamp, choose_stamps
from crawlers.extraction.template import Template, is_ping
from crawlers.extraction.tree import Node, Tree
from crawlers.extraction.verdict import Judge

# These bound the work on a page with very many lists.
_MAX_JUDGED = 150
_MAX_READ = 12


class Entry(NamedTuple):
    block: Node
    # The block's own nodes, without its replies.
    parts: list[Node]
    body: Body
    author: Author | None
    stamp: Stamp | None


def read_blocks(blocks: list[Node], stamps: dict[Node, Stamp], others: list[Node]) -> list[Entry]:
    template = Template(blocks, others)
    dated = (template.select(block, stamps.__contains__) for block in blocks)
    dates = choose_stamps([[(template.slot[n], stamps[n]) for n in nodes] for nodes in dated])
    authors = choose_authors(template, stamps)
    headers = [[each.node for each in pair if each] for pair in zip(authors, dates, strict=True)]
    bodies = find_bodies(template, headers)
    return [
        Entry(block, template.parts[block], body, author, stamp)
        for block, body, author, stamp in zip(blocks, bodies, authors, dates, strict=True)
        if body.size and not is_ping(block)
    ]


def find_entries(tree: Tree, judge: Judge, stamps: dict[Node, Stamp]) -> list[Entry]:
    groups = find_groups([*stamps, *name_landmarks(tree)])
    elsewhere = bytearray(len(tree.nodes))
    attempts = 0
    for group in groups[:_MAX_JUDGED]:
        blocks = group.blocks
        if 2 * sum(elsewhere[block.index] for block in blocks) > len(blocks):
            continue
        if len(blocks) == 1 and judge.evidence(blocks) < 3:
            continue
        if judge.is_elsewhere(blocks):
            if len(blocks) > 1 and judge.evidence(blocks) < 3:
                for block in blocks:
                    elsewhere[block.index : block.end] = b"\1" * (block.end - block.index)
            continue
        if not (evidence := judge.evidence(blocks)) and len(blocks) < 3:
            continue
        entries = read_blocks(with_lookalikes(group, tree), stamps, [])
        if _are_comments(entries, group, evidence):
            return entries
        if (attempts := attempts + 1) == _MAX_READ:
            break
    return []


def _are_comments(entries: list[Entry], group: Group, evidence: int) -> bool:
    if 2 * len(entries) <= len([block for block in group.blocks if not is_ping(block)]):
        return False
    half = len(entries) / 2
    is_dated = sum(bool(entry.stamp) for entry in entries) > half
    is_signed = sum(bool(entry.author) for entry in entries) > half
    is_marked = sum(bool(entry.author and entry.author.is_marked) for entry in entries) > half
    if any(node.tag == "h1" for node in entries[-1].parts):
        return False
    if len(entries) == 1:
        return evidence + is_marked + is_dated + is_signed >= 5 and (is_marked or is_dated)
    if is_dated and is_signed:
        names = {entry.author.name for entry in entries if entry.author}
        return evidence + (len(names) > 2 and is_marked) >= 1
    return (is_dated or is_marked) and evidence >= 3
