"""Finds the blocks that are a page's comments."""

import math
from collections.abc import Iterator

from crawlers.extraction.authors import name_landmarks
from crawlers.extraction.entries import Entry, read_blocks
from crawlers.extraction.groups import Group, find_groups, with_lookalikes
from crawlers.extraction.nodes import Node
from crawlers.extraction.outliers import opening_post, other_replies
from crawlers.extraction.stamps import Stamp, is_other_event
from crawlers.extraction.template import is_ping
from crawlers.extraction.tree import Tree
from crawlers.extraction.verdict import Judge
from crawlers.extraction.vocabulary import PING

# These bound the work on a page with very many lists.
_MAX_JUDGED = 60
_MAX_READ = 8


def find_entries(tree: Tree, judge: Judge, stamps: dict[Node, Stamp]) -> list[Entry]:
    dates = [node for node, stamp in stamps.items() if not is_other_event(stamp)]
    names = name_landmarks(tree)
    pings = (node for node in tree.named if node.size < 2_000 and not PING.isdisjoint(node.words))
    in_pings = {part for node in pings for part in node.subtree()}
    groups = find_groups(node for node in (*dates, *names) if node not in in_pings)
    entries = _best_reading(tree, judge, stamps, groups)
    if not entries:
        return []
    if replies := other_replies(entries, groups, judge, stamps):
        blocks = [entry.block for entry in entries]
        entries = read_blocks(blocks, stamps, [reply.block for reply in replies]) + replies
        entries.sort(key=lambda entry: entry.block.index)
    if judge.is_forum and (opening := opening_post(tree, entries, [*dates, *names], stamps)):
        entries.insert(0, opening)
    return _without_copies(entries)


def _without_copies(entries: list[Entry]) -> list[Entry]:
    """Some pages show comments twice: again for small screens, or on top as the best answer."""
    seen: dict[object, Entry] = {}
    for entry in entries:
        signed = (entry.author and entry.author.name, entry.stamp and entry.stamp[1:])
        key = (*signed, entry.body.text) if all(signed) else entry.block
        # A reader who posts the same thing twice gets two ids.
        seen[key, "".join(filter(str.isdigit, entry.block.get("id")))] = entry
    return sorted(seen.values(), key=lambda entry: entry.block.index)


def _best_reading(
    tree: Tree, judge: Judge, stamps: dict[Node, Stamp], groups: list[Group]
) -> list[Entry]:
    judged = sorted(_plausible(groups, judge, len(tree.nodes)), key=_promise, reverse=True)
    best: list[Entry] = []
    for group, evidence in judged[:_MAX_READ]:
        if best and 3 * group.weight < judged[0][0].weight:
            break
        if len(group.blocks) == len(best) > 1 and all(entry.author for entry in best):
            continue
        blocks = [block for block in with_lookalikes(group, tree) if not is_ping(block)]
        entries = _without_strays(read_blocks(blocks, stamps, [])) if blocks else []
        if 2 * len(entries) > len(blocks) and _are_comments(entries, evidence):
            best = max(best, entries, key=_completeness)
            if sum(bool(entry.author and entry.stamp) for entry in best) >= 0.9 * len(best):
                break
    return best


def _plausible(groups: list[Group], judge: Judge, nodes: int) -> Iterator[tuple[Group, int]]:
    """Groups that could be comments, with their evidence."""
    is_elsewhere = bytearray(nodes)
    heaviest = 0.0
    several = [group for group in groups if len(group.blocks) > 1][:_MAX_JUDGED]
    single = [g for g in groups if len(g.blocks) == 1 and judge.may_be_alone(g.blocks[0])]
    for group in sorted(several + single[:_MAX_JUDGED], key=lambda group: -group.weight):
        blocks = group.blocks
        if group.weight < 0.6 * heaviest:
            return
        if 2 * sum(is_elsewhere[block.index] for block in blocks) > len(blocks):
            continue
        evidence = judge.evidence(blocks)
        if judge.is_elsewhere(blocks):
            # A teaser's lower half would pass for a comment.
            for block in blocks if len(blocks) > 1 and evidence < 3 else ():
                is_elsewhere[block.index : block.end] = b"\1" * (block.end - block.index)
        elif evidence >= 3 - len(blocks):
            heaviest = max(heaviest, group.weight * (evidence > 3 and len(blocks) > 1))
            yield group, evidence


def _promise(judged: tuple[Group, int]) -> tuple[float, int]:
    group, evidence = judged
    first = group.blocks[0]
    # A lone comment has no neighbours to show where it ends, but its id does.
    is_numbered = len(group.blocks) == 1 and first.get("id")[-1:].isdigit()
    return group.weight * (1 + evidence / 3) * (1 + is_numbered / 2), -first.depth


def _completeness(entries: list[Entry]) -> float:
    return sum(
        math.log1p(len(entry.body.text)) * (1 + bool(entry.author)) * (1 + 2 * bool(entry.stamp))
        for entry in entries
    )


def _without_strays(entries: list[Entry]) -> list[Entry]:
    """An advertisement or a heading in a comment's clothes has no date and no profile."""
    if sum(bool(entry.stamp) for entry in entries) < 0.7 * len(entries):
        return entries
    return [entry for entry in entries if entry.stamp or entry.has_marked_author]


def _are_comments(entries: list[Entry], evidence: int) -> bool:
    half = len(entries) / 2
    is_dated = sum(bool(entry.stamp) for entry in entries) > half
    is_signed = sum(bool(entry.author) for entry in entries) > half
    is_marked = sum(entry.has_marked_author for entry in entries) > half
    if len(entries) == 1:
        return evidence + is_marked + is_dated + is_signed >= 4 and (is_marked or is_dated)
    if is_dated and is_signed:
        names = {entry.author.name for entry in entries if entry.author}
        return evidence + (len(names) > 2 and is_marked) >= 1
    return (is_dated or is_marked) and evidence >= 3
