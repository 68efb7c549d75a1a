"""Builds blocks for comments that have no element of their own, but are a run of siblings."""

from itertools import pairwise

from crawlers.html.extraction.nodes import INLINE, Node, names_of


def with_their_rows(blocks: list[Node]) -> list[Node]:
    """Returns one block for each run, where a comment is several siblings, such as table rows."""
    parent = blocks[0].parent
    if len(blocks) < 2 or not parent or any(block.parent is not parent for block in blocks):
        return blocks
    if len(parent.children) > 30 * len(blocks) + 50:
        return blocks
    rows = [row for row in parent.children if row.size or row.tag == "hr"]
    place = {row: number for number, row in enumerate(rows)}
    starts = [place[block] for block in blocks]
    gaps = [rows[start + 1 : end] for start, end in pairwise(starts)]
    if not all(gaps) or any(_outline(row) == _outline(blocks[0]) for row in gaps[0][:10]):
        return blocks
    if not any(row.size for row in gaps[0]):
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
    tags = {row.tag for gap in gaps for row in gap} | {blocks[0].tag}
    end = starts[-1] + before + 1
    longest = len(rows) if "p" in tags or "" in tags else starts[-1] + 1 + max(map(len, gaps))
    while end < min(longest, len(rows)) and rows[end].tag in tags:
        end += 1
    return [_run(rows[start], rows[stop - 1].end) for start, stop in pairwise([*starts, end])]


def _outline(row: Node) -> list[str]:
    parts = row.subtree(30)
    return [node.tag + node.get("class")[:3] for node in parts if node.tag not in INLINE][:4]


def run_between(start: Node, stop: Node) -> Node | None:
    """Returns the siblings from the one that contains `start` up to the one with `stop`."""
    first = [node for node in start.ancestry(15) if not node.contains(stop)][-1]
    if not first.parent or not first.parent.contains(stop):
        return None
    return _run(first, next(row.index for row in first.parent.children if row.contains(stop)))


def _run(first: Node, end: int) -> Node:
    """Returns a node that stands for several siblings. It is not part of the tree."""
    run = Node("run", first.parent, first.nodes)
    run.attrs, run.words = first.attrs, first.words
    run.index = run.end = first.index
    while run.end < end:
        row = first.nodes[run.end]
        run.children.append(row)
        run.size += row.size
        run.link_size += row.link_size
        run.end = row.end
    return run
