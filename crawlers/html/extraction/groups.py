"""Finds sets of blocks that were made from one template, and so could be a page's comments.

Every comment has a date or an author, its landmark. Blocks belong together if they share a name,
or a parent, and the same tags lead from each of them down to a landmark.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from crawlers.html.extraction.dates import DateNode, is_other_event
from crawlers.html.extraction.nodes import INLINE, Node, classes_of, names_of, position, sample_of
from crawlers.html.extraction.sibling_runs import with_their_rows
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import AUTHOR, COMMENT, PING, SAYS, is_profile

_SAYS = re.compile(rf"\b(?:{SAYS})\s?(?::|…|\.\.\.)\s*$", re.I)
_FORM = frozenset({"form", "commentform", "respond"})
_MAX_LEVELS = 12
_NEVER_BLOCKS = (INLINE - {"span"}) | {"html", "body", "document", "head", "main", "form", "nav"}
# These may hold a landmark alone, with the text in the next sibling.
_ROWS = frozenset({"h3", "h4", "h5", "h6", "dt", "dd", "tr", "p"})


def find_landmarks(tree: Tree, dates: dict[Node, DateNode]) -> list[Node]:
    """Returns the dates, and whatever is marked as a person's name."""
    in_pings = _nodes_in(node for node in tree.named if not PING.isdisjoint(node.words))
    in_forms = _nodes_in(node for node in tree.named if not _FORM.isdisjoint(node.words))
    dated = [node for node, date in dates.items() if not is_other_event(date)]
    names = [node for node in _name_nodes(tree) if node not in in_forms]
    # Where there are dates, these would only lead to the same blocks.
    names += says_labels(tree) if len(dated) < 4 else []
    return [node for node in (*dated, *names) if node not in in_pings]


def says_labels(tree: Tree) -> list[Node]:
    """Returns the texts that end like "Ann says:"."""
    labels = (text for text in tree.texts if 3 < text.size < 40 and text.raw.rstrip()[-1] in ":.…")
    return [text for text in labels if _SAYS.search(text.raw)]


def _nodes_in(boxes: Iterable[Node]) -> set[Node]:
    """Returns the nodes in these boxes. A large box is a wrapper, whatever its name says."""
    found: set[Node] = set()
    for box in boxes:
        if box.size < 2_000 and box not in found:
            found.update(box.subtree())
    return found


def _name_nodes(tree: Tree) -> list[Node]:
    named = {n for n in tree.named if 0 < n.size < 60 and not AUTHOR.isdisjoint(n.words)}
    linked = (a for a in tree.tagged("a") if 0 < a.size < 30 and is_profile(a.get("href")))
    found = sorted(named.union(linked), key=position)
    return [node for node, after in pairwise([*found, tree.root]) if not node.contains(after)]


class BlockGroup(NamedTuple):
    blocks: list[Node]
    weight: float


def find_groups(landmarks: Iterable[Node]) -> list[BlockGroup]:
    """Returns the groups, the likeliest first."""
    by_path: defaultdict[int, set[Node]] = defaultdict(set)
    for landmark in landmarks:
        path = 0
        for node in landmark.ancestry(_MAX_LEVELS):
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
    in_lists = {block for blocks in found if len(blocks) > 2 for block in blocks}
    in_lists -= {block for block in in_lists if block.get("id") or COMMENT & block.words}
    rows = (with_their_rows(list(each)) for each in found if each[1:] or each[0] not in in_lists)
    return sorted((BlockGroup(blocks, _weight(blocks)) for blocks in rows), key=lambda g: -g.weight)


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
    is_named = any(not COMMENT.isdisjoint(node.words) for node in blocks[-1].ancestry(2))
    return weight * (2 if is_named else 1)


def with_similar_blocks(group: BlockGroup, tree: Tree) -> list[Node]:
    """Adds the blocks that are like the group's, but whose landmark is missing or elsewhere."""
    blocks, first = group.blocks, group.blocks[0]
    if first.tag == "run":
        return blocks
    sample = sample_of(blocks, 4)
    shared = set.intersection(*(set(names_of(block)) for block in sample))
    known, region = set(blocks), first.parent or first
    others = [
        node
        for node in tree.tagged(first.tag)
        if node.size
        and node not in known
        and (
            node.attrs and not shared.isdisjoint(names_of(node))
            if shared
            else region.contains(node)
        )
    ]
    if not others:
        return blocks
    seen = Counter(part for block in sample for part in _structure(block))
    template = {part for part, count in seen.items() if count > 0.6 * len(sample)}
    needed = max(2, (0.6 if shared else 0.85) * len(template))
    alike = [node for node in others if len(template & _structure(node)) > needed]
    return sorted(blocks + alike, key=position)


def _structure(block: Node) -> set[tuple[object, ...]]:
    parts = block.walk(lambda node: not node.tag or node.depth > block.depth + 5)
    return {
        (node.depth - block.depth, node.tag, name)
        for node in islice(parts, 80)
        for name in classes_of(node)[:1] or ("",)
    }
