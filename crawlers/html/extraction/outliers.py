"""Comments that are not made from the same template as the rest."""

from bisect import bisect_left

from crawlers.html.extraction.entries import Entry, read_blocks
from crawlers.html.extraction.groups import Group
from crawlers.html.extraction.nodes import Node
from crawlers.html.extraction.runs import run_between
from crawlers.html.extraction.stamps import Stamp
from crawlers.html.extraction.template import is_ping, is_quote
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.verdict import Judge
from crawlers.html.extraction.vocabulary import AUTHOR, BODY, COMMENT, OWNER_RESPONSE, REPLY

_MAX_TRIED = 20


def other_replies(
    entries: list[Entry], groups: list[Group], judge: Judge, stamps: dict[Node, Stamp]
) -> list[Entry]:
    """Replies such as an owner's response to a review, or the remarks under an answer."""
    used = sorted(
        node.index
        for entry in entries
        for node in (
            entry.block,
            entry.body.root,
            *(each.node for each in (entry.author, entry.stamp) if each),
        )
    )
    end = (entries[-1].block.parent or entries[-1].block).end

    def is_new(block: Node) -> bool:
        holds_used = bisect_left(used, block.index) < bisect_left(used, block.end)
        return used[0] < block.index < end and not holds_used

    likely = (group for group in groups if is_new(group.blocks[-1]) and _is_reply(group.blocks[-1]))
    for _, group in zip(range(_MAX_TRIED), likely, strict=False):
        blocks = [block for block in group.blocks if is_new(block) and not is_ping(block)]
        found = [entry for entry in read_blocks(blocks, stamps, []) if _is_whole(entry)]
        if 2 * len(found) > len(blocks) and not judge.is_elsewhere(blocks):
            return found
    return []


def _is_reply(block: Node) -> bool:
    if AUTHOR & block.words or any(map(is_quote, block.lineage(4))):
        return False
    first = (node.raw for node in block.nodes[block.index : min(block.end, block.index + 20)])
    return bool((REPLY | COMMENT) & block.words or any(map(OWNER_RESPONSE.search, first)))


def _is_whole(entry: Entry) -> bool:
    is_signed = entry.has_marked_author or OWNER_RESPONSE.search(entry.block.text[:100])
    return bool(entry.stamp and is_signed) and entry.has_prose


def opening_post(
    tree: Tree, replies: list[Entry], landmarks: list[Node], stamps: dict[Node, Stamp]
) -> Entry | None:
    """The post that starts a thread, where it is set apart from the replies."""
    if not replies:
        return None
    first = replies[0]
    title = next((node for node in tree.tagged("h1") if node.size), first.block)
    start = title.index - 60 if title.index < first.block.index else first.block.index - 600
    before = [node for node in landmarks if start < node.index and node.end <= first.block.index]
    # A line under the title that has the first block's date says that this block opens the thread.
    if first.stamp and any(stamps[n][1:] == first.stamp[1:] for n in before if n in stamps):
        return None
    before.sort(key=lambda node: node.index)
    runs = (run_between(node, first.block) for node in before[:_MAX_TRIED])
    for run in reversed({run.index: run for run in runs if run}.values()):
        for entry in read_blocks([run], stamps, []):
            if _could_open(entry, first):
                return entry
    return None


def _could_open(entry: Entry, first: Entry) -> bool:
    if not (entry.author and entry.has_marked_author and entry.has_prose):
        return False
    is_named = any(BODY & node.words for node in entry.body.root.lineage(1))
    if first.author and first.author.name == entry.author.name:
        return is_named and bool(entry.stamp) and first.body.text[:40] not in entry.body.text
    return is_named or bool(entry.stamp and entry.body.root.link_size < entry.body.root.size / 3)
