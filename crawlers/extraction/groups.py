"""Sets of blocks that were made from one template, and so could be a page's comments.

Every comment has a date or an author, its landmark. Blocks belong together if they share a name,
or a parent, and the same tags lead from each of them down to a landmark.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from crawlers.extraction.tree import INLINE, Node, Tree
from crawlers.extraction.vocabulary import COMMENT

_MAX_LEVELS = 12
_NEVER_BLOCKS = (INLINE - {"span"}) | {"html", "body", "document", "head", "main", "form", "nav"}
_NUMBERED = re.compile(r"(?<=[-_])(?=[a-zA-Z]*\d)[a-zA-Z\d]+|\d+")


class Group(NamedTuple):
    blocks: list[Node]
    # The class or the pattern of ids that they share.
    name: str
    weight: float


def names_of(node: Node) -> tuple[str, ...]:
    """Classes, id and type, without what varies from one block to the next."""
    if not (attrs := node.attrs):
        return ()
    return _names(attrs.get("class", ""), attrs.get("id", ""), attrs.get("itemtype", ""))


@lru_cache(20_000)
def _names(classes: str, identifier: str, itemtype: str) -> tuple[str, ...]:
    names = [f".{name.rstrip('0123456789')}" for name in classes.split()[:8]]
    names += [f"#{_NUMBERED.sub('0', identifier[:80])}"] if identifier else []
    return tuple(dict.fromkeys([*names, itemtype] if itemtype else names))


def find_groups(landmarks: Iterable[Node]) -> list[Group]:
    """The likeliest first."""
    members: dict[tuple[int, object], dict[Node, None]] = {}
    for landmark in landmarks:
        path = 0
        for node in landmark.lineage(_MAX_LEVELS):
            # Whether a name is a link differs from one comment to the next.
            if node.tag not in INLINE:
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
        if len(blocks) > 1 or blocks[0].size < 20_000:
            runs = _with_their_rows(list(blocks))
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


def _with_their_rows(blocks: list[Node]) -> list[Node]:
    """Where a comment is a run of siblings, such as two table rows, one block for each run."""
    parent = blocks[0].parent
    if len(blocks) < 2 or not parent or any(block.parent is not parent for block in blocks):
        return blocks
    rows = [row for row in parent.children if row.size or row.tag == "hr"]
    place = {row: number for number, row in enumerate(rows)}
    starts = [place[block] for block in blocks]
    gaps = [rows[start + 1 : end] for start, end in pairwise(starts)]
    kind = blocks[0].tag, names_of(blocks[0])
    if not all(gaps) or any((row.tag, names_of(row)) == kind and kind[1] for row in gaps[0]):
        return blocks
    # The landmark's row need not be the first: what closes a gap may also precede the first block.
    before = 0
    for row, closing in zip(reversed(rows[: starts[0]]), reversed(gaps[0]), strict=False):
        if (row.tag, names_of(row)) != (closing.tag, names_of(closing)):
            break
        before += 1
    before = min(before, *map(len, gaps))
    after_last = len(rows) - 1 - starts[-1]
    if parent.tag in ("table", "tbody") and after_last >= len(gaps[-1]):
        before = 0
    starts = [start - before for start in starts]
    tags = {row.tag for gap in gaps for row in gap} | {kind[0]}
    end = starts[-1] + before + 1
    longest = len(rows) if "p" in tags or "" in tags else starts[-1] + 1 + max(map(len, gaps))
    while end < min(longest, len(rows)) and rows[end].tag in tags:
        end += 1
    return [_run(rows[start:stop]) for start, stop in pairwise([*starts, end])]


def _run(rows: list[Node]) -> Node:
    """A node that stands for several siblings. It is not part of the tree."""
    run = Node("run", rows[0].attrs, None, [])
    run.nodes, run.parent, run.depth = rows[0].nodes, rows[0].parent, rows[0].depth
    run.index, run.end = rows[0].index, rows[-1].end
    run.children = list(run_of(rows[0], rows[-1]))
    run.size = sum(row.size for row in rows)
    run.link_size = sum(row.link_size for row in rows)
    return run


def run_of(first: Node, last: Node) -> Iterator[Node]:
    index = first.index
    while index < last.end:
        yield first.nodes[index]
        index = first.nodes[index].end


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
