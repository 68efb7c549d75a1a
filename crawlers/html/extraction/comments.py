"""Finds the blocks that are a page's comments."""

import math
from collections import Counter
from collections.abc import Callable, Iterator

from crawlers.html.extraction.entries import Entry, read_blocks
from crawlers.html.extraction.groups import Group, find_groups, with_lookalikes
from crawlers.html.extraction.landmarks import find_landmarks
from crawlers.html.extraction.nodes import HEADINGS, Node
from crawlers.html.extraction.outliers import opening_post, other_replies
from crawlers.html.extraction.stamps import Stamp
from crawlers.html.extraction.template import is_ping
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.verdict import Judge
from crawlers.html.extraction.vocabulary import BODY

# These bound the work on a page with very many lists.
_MAX_JUDGED = 60
_MAX_READ = 8


def find_entries(tree: Tree, judge: Judge, stamps: dict[Node, Stamp]) -> list[Entry]:
    landmarks = find_landmarks(tree, stamps)
    groups = find_groups(landmarks)
    entries = _best_reading(tree, judge, stamps, groups)
    if not entries:
        return []
    if replies := other_replies(entries, groups, judge, stamps):
        blocks = [entry.block for entry in entries]
        entries = read_blocks(blocks, stamps, [reply.block for reply in replies]) + replies
        entries.sort(key=lambda entry: entry.block.index)
    if judge.is_forum and (opening := opening_post(tree, entries, landmarks, stamps)):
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
            is_last = len(best) > 1 or all(len(g.blocks) == 1 or e < 3 for g, e in judged)
            if is_last and sum(bool(entry.author and entry.stamp) for entry in best) >= 0.9 * len(
                best
            ):
                break
    return best


def _plausible(groups: list[Group], judge: Judge, nodes: int) -> Iterator[tuple[Group, int]]:
    """Groups that could be comments, with their evidence."""
    is_elsewhere = bytearray(nodes)
    heaviest = 0.0
    judged = Counter[bool]()
    for group in groups:
        blocks = group.blocks
        if group.weight < 0.7 * heaviest:
            return
        if 2 * sum(is_elsewhere[block.index] for block in blocks) > len(blocks):
            continue
        is_alone = len(blocks) == 1
        if judged[is_alone] == _MAX_JUDGED or (is_alone and not judge.may_be_alone(blocks[0])):
            continue
        judged[is_alone] += 1
        evidence = judge.evidence(blocks)
        if judge.is_elsewhere(blocks):
            # A teaser's lower half would pass for a comment.
            for block in blocks if len(blocks) > 1 and evidence < 3 else ():
                is_elsewhere[block.index : block.end] = b"\1" * (block.end - block.index)
        elif evidence >= 3 - len(blocks):
            heaviest = max(heaviest, group.weight * (evidence > 2 and not is_alone))
            yield group, evidence


def _promise(judged: tuple[Group, int]) -> tuple[float, int]:
    group, evidence = judged
    first = group.blocks[0]
    # A lone comment has no neighbours to show where it ends, but its id does.
    is_vague = len(group.blocks) == 1 and not first.get("id")[-1:].isdigit()
    return group.weight * (1 + evidence / 3) * (0.6 if is_vague else 1), -first.depth


def _completeness(entries: list[Entry]) -> float:
    return sum(
        math.log1p(len(entry.body.text)) * (1 + bool(entry.author)) * (1 + 2 * bool(entry.stamp))
        for entry in entries
    )


def _without_strays(entries: list[Entry]) -> list[Entry]:
    """An advertisement or a heading in a comment's clothes has no date and no profile."""
    if sum(bool(entry.stamp) for entry in entries) < 0.7 * len(entries):
        return entries
    return [
        entry for entry in entries if entry.stamp or (entry.has_marked_author and entry.has_prose)
    ]


def _are_comments(entries: list[Entry], evidence: int) -> bool:
    """The less evidence there is around them, the more they must look like comments themselves."""

    def most(is_so: Callable[[Entry], object]) -> bool:
        return 2 * len(list(filter(is_so, entries))) > len(entries)

    is_dated, is_signed = most(lambda entry: entry.stamp), most(lambda entry: entry.author)
    is_marked = most(lambda entry: entry.has_marked_author)
    if len(entries) == 1:
        signs = evidence + is_marked + 2 * is_dated + is_signed
        is_numbered = entries[0].block.get("id")[-1:].isdigit() or evidence > 4
        return signs >= 5 and entries[0].has_prose and (is_dated or (is_marked and is_numbered))
    if evidence < 4 and 3 * sum(entry.has_prose for entry in entries) < len(entries):
        return False
    if not (is_dated and is_signed):
        is_named = most(lambda entry: BODY & entry.body.root.words)
        return (is_dated or is_marked) and evidence + (is_marked and is_named) >= 3
    names = {entry.author.name for entry in entries if entry.author}
    has_titles = most(lambda entry: any(node.tag in HEADINGS for node in entry.parts))
    is_timed = most(lambda entry: entry.stamp and ":" in (entry.stamp.read("dmy") or ""))
    is_talk = len(names) > 2 and (is_marked or is_timed) and not has_titles
    return evidence > 0 or is_talk
