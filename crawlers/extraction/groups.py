"""Sets of blocks that were made from one template, and so could be a page's comments.

Every comment has a date or an author, its landmark. Blocks belong together if they share a name,
or a parent, and the same tags lead from each of them down to a landmark.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from crawlers.extraction.runs import with_their_rows
from crawlers.extraction.tree import INLINE, Node, Tree, names_of
from crawlers.extraction.vocabulary import COMMENT

_MAX_LEVELS = 12
_NEVER_BLOCKS = (INLINE - {"span"}) | {"html", "body", "document", "head", "main", "form", "nav"}


class Group(NamedTuple):
    blocks: list[Node]
    # The class or the pattern of ids that they share.
    name: str
    weight: float


def find_groups(landmarks: Iterable[Node]) -> list[Group]:
    """The likeliest first."""
    members: dict[tuple[int, object], dict[Node, None]] = {}
    for landmark in landmarks:
        path = 0
        for node in landmark.lineage(_MAX_LEVELS):
            # Whether a name is a link differs from one comment to the next.
            if node.tag != "a":
                path = hash((path, node.tag))
            if node.tag not in _NEVER_BLOCKS and node.size > landmark.size:
                for name in (*names_of(node), node.parent):
                    members.setdefault((path, name), {})[node] = None
    names: dict[tuple[Node, ...], str] = {}
    for (_, shared), nodes in members.items():
        blocks = tuple(sorted(nodes, key=lambda node: node.index))
        names[blocks] = names.get(blocks) or (shared if isinstance(shared, str) else "")
    groups = []
    for blocks, name in names.items():
        runs = with_their_rows(list(blocks))
        groups.append(Group(runs, name, _weight(runs)))
    return sorted(groups, key=lambda group: -group.weight)


def _weight(blocks: list[Node]) -> float:
    """Many blocks with some text each outweigh the one list that holds them all."""
    own = {block: block.size - block.link_size for block in blocks}
    for block, outer in nesting(blocks):
        if outer:
            own[outer] -= block.size - block.link_size
    weight = sum(math.log1p(min(max(size, 0), 3_000) / 15) for size in own.values())
    is_named = any(COMMENT & node.words for node in blocks[-1].lineage(2))
    return weight * (2 if is_named else 1)


def nesting(blocks: list[Node]) -> Iterator[tuple[Node, Node | None]]:
    """Each block, with the nearest one that holds it."""
    around: list[Node] = []
    for block in blocks:
        while around and not around[-1].holds(block):
            around.pop()
        yield block, around[-1] if around else None
        around.append(block)


def with_lookalikes(group: Group, tree: Tree) -> list[Node]:
    """The group's blocks, and those like them whose landmark is missing or placed otherwise."""
    blocks, first = group.blocks, group.blocks[0]
    if first.tag == "run":
        return blocks
    sample = blocks[:20]
    seen = Counter(part for block in sample for part in _shape(block))
    template = {part for part, count in seen.items() if count > 0.6 * len(sample)}
    shared = set.intersection(*(set(names_of(block)) for block in sample))
    known, region = set(blocks), first.parent or first
    return [
        node
        for node in tree.tagged(first.tag)
        if node in known
        or (
            node.size
            and (shared.intersection(names_of(node)) if shared else region.holds(node))
            and len(template & _shape(node)) > max(2, (0.6 if shared else 0.85) * len(template))
        )
    ]


def _shape(block: Node) -> set[tuple[object, ...]]:
    parts = block.walk(lambda node: not node.tag or node.depth > block.depth + 5)
    return {
        (node.depth - block.depth, node.tag, name)
        for node in islice(parts, 80)
        for name in names_of(node)[:1] or ("",)
    }
