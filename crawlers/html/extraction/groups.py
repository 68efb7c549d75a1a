"""Sets of blocks that were made from one template, and so could be a page's comments.

Every comment has a date or an author, its landmark. Blocks belong together if they share a name,
or a parent, and the same tags lead from each of them down to a landmark.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from crawlers.html.extraction.nodes import INLINE, Node, classes_of, names_of, position
from crawlers.html.extraction.runs import with_their_rows
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import COMMENT

_MAX_LEVELS = 12
_NEVER_BLOCKS = (INLINE - {"span"}) | {"html", "body", "document", "head", "main", "form", "nav"}
# These may hold a landmark alone, with the text in the next sibling.
_ROWS = frozenset({"h3", "h4", "h5", "h6", "dt", "dd", "tr", "p"})


class Group(NamedTuple):
    blocks: list[Node]
    weight: float


def find_groups(landmarks: Iterable[Node]) -> list[Group]:
    """The likeliest first."""
    by_path: defaultdict[int, set[Node]] = defaultdict(set)
    for landmark in landmarks:
        path = 0
        for node in landmark.lineage(_MAX_LEVELS):
            # Whether a name is a link differs from one comment to the next.
            if node.tag not in ("", "a"):
                path = hash((path, node.tag))
            if node.tag not in _NEVER_BLOCKS and (node.size > landmark.size or node.tag in _ROWS):
                if node in by_path[path]:
                    break
                by_path[path].add(node)
    found: dict[tuple[Node, ...], None] = {}
    for nodes in dict.fromkeys(map(frozenset, by_path.values())):
        members: defaultdict[object, list[Node]] = defaultdict(list)
        for node in sorted(nodes, key=position):
            for shared in (*names_of(node), node.parent) if len(nodes) > 1 else [None]:
                members[shared].append(node)
        found.update(dict.fromkeys(map(tuple, members.values())))
    in_company = {block for blocks in found if len(blocks) > 2 for block in blocks}
    in_company -= {block for block in in_company if block.get("id") or COMMENT & block.words}
    rows = (with_their_rows(list(each)) for each in found if each[1:] or each[0] not in in_company)
    return sorted((Group(blocks, _weight(blocks)) for blocks in rows), key=lambda g: -g.weight)


def _weight(blocks: list[Node]) -> float:
    """Many blocks with some text each outweigh the one list that holds them all."""
    own: dict[Node, int] = {}
    around: list[Node] = []
    for block in blocks:
        own[block] = block.size - block.link_size
        while around and around[-1].end <= block.index:
            around.pop()
        if around:
            own[around[-1]] -= own[block]
        around.append(block)
    weight = sum([math.log1p(min(size, 3_000) / 15) for size in own.values() if size > 0])
    is_named = any(not COMMENT.isdisjoint(node.words) for node in blocks[-1].lineage(2))
    return weight * (2 if is_named else 1)


def with_lookalikes(group: Group, tree: Tree) -> list[Node]:
    """The group's blocks, and those like them whose landmark is missing or placed otherwise."""
    blocks, first = group.blocks, group.blocks[0]
    if first.tag == "run":
        return blocks
    sample = blocks[:: max(1, len(blocks) // 4)]
    shared = set.intersection(*(set(names_of(block)) for block in sample))
    known, region = set(blocks), first.parent or first
    others = [
        node
        for node in tree.tagged(first.tag)
        if node.size
        and node not in known
        and (node.attrs and not shared.isdisjoint(names_of(node)) if shared else region.holds(node))
    ]
    if not others:
        return blocks
    seen = Counter(part for block in sample for part in _shape(block))
    template = {part for part, count in seen.items() if count > 0.6 * len(sample)}
    needed = max(2, (0.6 if shared else 0.85) * len(template))
    alike = [node for node in others if len(template & _shape(node)) > needed]
    return sorted(blocks + alike, key=position)


def _shape(block: Node) -> set[tuple[object, ...]]:
    parts = block.walk(lambda node: not node.tag or node.depth > block.depth + 5)
    return {
        (node.depth - block.depth, node.tag, name)
        for node in islice(parts, 80)
        for name in classes_of(node)[:1] or ("",)
    }
