"""Finds the blocks that are a page's comments."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from crawlers.html.extraction.dates import DateNode
from crawlers.html.extraction.entries import CommentEntry, read_blocks
from crawlers.html.extraction.groups import (
    BlockGroup,
    find_groups,
    find_landmarks,
    with_similar_blocks,
)
from crawlers.html.extraction.nodes import HEADINGS, Node, position
from crawlers.html.extraction.scoring import BlockScorer
from crawlers.html.extraction.sibling_runs import run_between
from crawlers.html.extraction.template import is_ping, is_quote
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import AUTHOR, BODY, COMMENT, OWNER_RESPONSE, REPLY

# These bound the work on a page with very many lists.
_MAX_SCORED = 60
_MAX_READ = 8
_MAX_TRIED = 20


def find_entries(
    tree: Tree, scorer: BlockScorer, dates: dict[Node, DateNode]
) -> list[CommentEntry]:
    landmarks = find_landmarks(tree, dates)
    groups = find_groups(landmarks)
    entries = _best_entries(tree, scorer, dates, groups)
    if not entries:
        return []
    if replies := _other_replies(entries, groups, scorer, dates):
        blocks = [entry.block for entry in entries]
        entries = read_blocks(blocks, dates, [reply.block for reply in replies]) + replies
        entries.sort(key=lambda entry: entry.block.index)
    if scorer.is_forum and (opening := _opening_post(tree, entries, landmarks, dates)):
        entries.insert(0, opening)
    return _without_copies(entries)


def _without_copies(entries: list[CommentEntry]) -> list[CommentEntry]:
    """Drops the second showing of a comment, as for small screens or as the best answer."""
    seen: dict[object, CommentEntry] = {}
    for entry in entries:
        byline = (entry.author and entry.author.name, entry.date and entry.date[1:])
        key = (*byline, entry.body.text) if all(byline) else entry.block
        # A reader who posts the same thing twice gets two ids.
        seen[key, "".join(filter(str.isdigit, entry.block.get("id")))] = entry
    return sorted(seen.values(), key=lambda entry: entry.block.index)


def _best_entries(
    tree: Tree, scorer: BlockScorer, dates: dict[Node, DateNode], groups: list[BlockGroup]
) -> list[CommentEntry]:
    scored = sorted(_plausible_groups(groups, scorer, len(tree.nodes)), key=_rank, reverse=True)
    best: list[CommentEntry] = []
    for group, score in scored[:_MAX_READ]:
        if best and 3 * group.weight < scored[0][0].weight:
            break
        if len(group.blocks) == len(best) > 1 and all(entry.author for entry in best):
            continue
        blocks = [block for block in with_similar_blocks(group, tree) if not is_ping(block)]
        entries = _without_undated(read_blocks(blocks, dates, [])) if blocks else []
        if 2 * len(entries) > len(blocks) and _are_comments(entries, score):
            best = max(best, entries, key=_completeness)
            is_last = len(best) > 1 or all(len(g.blocks) == 1 or s < 3 for g, s in scored)
            with_byline = sum(bool(entry.author and entry.date) for entry in best)
            if is_last and with_byline >= 0.9 * len(best):
                break
    return best


def _plausible_groups(
    groups: list[BlockGroup], scorer: BlockScorer, nodes: int
) -> Iterator[tuple[BlockGroup, int]]:
    """Yields the groups that could be comments, each with its score."""
    in_teaser = bytearray(nodes)
    heaviest = 0.0
    scored = Counter[bool]()
    for group in groups:
        blocks = group.blocks
        if group.weight < 0.7 * heaviest:
            return
        if 2 * sum(in_teaser[block.index] for block in blocks) > len(blocks):
            continue
        is_alone = len(blocks) == 1
        if scored[is_alone] == _MAX_SCORED or (is_alone and not scorer.may_be_alone(blocks[0])):
            continue
        scored[is_alone] += 1
        score = scorer.score(blocks)
        if scorer.are_teasers(blocks):
            # A teaser's lower half would pass for a comment.
            for block in blocks if len(blocks) > 1 and score < 3 else ():
                in_teaser[block.index : block.end] = b"\1" * (block.end - block.index)
        elif score >= 3 - len(blocks):
            heaviest = max(heaviest, group.weight * (score > 2 and not is_alone))
            yield group, score


def _rank(scored_group: tuple[BlockGroup, int]) -> tuple[float, int]:
    group, score = scored_group
    first = group.blocks[0]
    # A lone comment has no neighbours to show where it ends, but its id does.
    is_vague = len(group.blocks) == 1 and not first.get("id")[-1:].isdigit()
    return group.weight * (1 + score / 3) * (0.6 if is_vague else 1), -first.depth


def _completeness(entries: list[CommentEntry]) -> float:
    return sum(
        math.log1p(len(entry.body.text)) * (1 + bool(entry.author)) * (1 + 2 * bool(entry.date))
        for entry in entries
    )


def _without_undated(entries: list[CommentEntry]) -> list[CommentEntry]:
    """Drops advertisements and headings among dated comments. They have no date or profile."""
    if sum(bool(entry.date) for entry in entries) < 0.7 * len(entries):
        return entries
    return [
        entry for entry in entries if entry.date or (entry.has_marked_author and entry.has_prose)
    ]


def _are_comments(entries: list[CommentEntry], score: int) -> bool:
    """The lower their score, the more the entries themselves must look like comments."""

    def most(predicate: Callable[[CommentEntry], object]) -> bool:
        return 2 * len(list(filter(predicate, entries))) > len(entries)

    is_dated, has_author = most(lambda entry: entry.date), most(lambda entry: entry.author)
    is_marked = most(lambda entry: entry.has_marked_author)
    if len(entries) == 1:
        total = score + is_marked + 2 * is_dated + has_author
        is_numbered = entries[0].block.get("id")[-1:].isdigit() or score > 4
        return total >= 5 and entries[0].has_prose and (is_dated or (is_marked and is_numbered))
    if score < 4 and 3 * sum(entry.has_prose for entry in entries) < len(entries):
        return False
    if not (is_dated and has_author):
        is_named = most(lambda entry: BODY & entry.body.root.words)
        return (is_dated or is_marked) and score + (is_marked and is_named) >= 3
    names = {entry.author.name for entry in entries if entry.author}
    has_titles = most(lambda entry: any(node.tag in HEADINGS for node in entry.parts))
    is_timed = most(lambda entry: entry.date and ":" in (entry.date.read("dmy") or ""))
    is_conversation = len(names) > 2 and (is_marked or is_timed) and not has_titles
    return score > 0 or is_conversation


def _other_replies(
    entries: list[CommentEntry],
    groups: list[BlockGroup],
    scorer: BlockScorer,
    dates: dict[Node, DateNode],
) -> list[CommentEntry]:
    """Finds replies such as an owner's response to a review, or the remarks under an answer."""
    used = [node.index for entry in entries for node in (entry.block, entry.body.root)]
    used += [field.node.index for entry in entries for field in (entry.author, entry.date) if field]
    used.sort()
    end = (entries[-1].block.parent or entries[-1].block).end

    def is_new(block: Node) -> bool:
        contains_used = bisect_left(used, block.index) < bisect_left(used, block.end)
        return used[0] < block.index < end and not contains_used

    likely = (group for group in groups if is_new(group.blocks[-1]) and _is_reply(group.blocks[-1]))
    for group in islice(likely, _MAX_TRIED):
        blocks = [block for block in group.blocks if is_new(block) and not is_ping(block)]
        found = [entry for entry in read_blocks(blocks, dates, []) if _has_all_fields(entry)]
        if 2 * len(found) > len(blocks) and not scorer.are_teasers(blocks):
            return found
    return []


def _is_reply(block: Node) -> bool:
    if AUTHOR & block.words or any(map(is_quote, block.ancestry(4))):
        return False
    first = (node.raw for node in block.subtree(20))
    return bool((REPLY | COMMENT) & block.words or any(map(OWNER_RESPONSE.search, first)))


def _has_all_fields(entry: CommentEntry) -> bool:
    has_author = entry.has_marked_author or OWNER_RESPONSE.search(entry.block.text[:100])
    return bool(entry.date and has_author) and entry.has_prose


def _opening_post(
    tree: Tree, replies: list[CommentEntry], landmarks: list[Node], dates: dict[Node, DateNode]
) -> CommentEntry | None:
    """Finds the post that starts a thread, where it is set apart from the replies."""
    if not replies:
        return None
    first = replies[0]
    title = next((node for node in tree.tagged("h1") if node.size), first.block)
    start = title.index - 60 if title.index < first.block.index else first.block.index - 600
    before = [node for node in landmarks if start < node.index and node.end <= first.block.index]
    # A line under the title that has the first block's date says that this block opens the thread.
    if first.date and any(dates[n][1:] == first.date[1:] for n in before if n in dates):
        return None
    before.sort(key=position)
    runs = (run_between(node, first.block) for node in before[:_MAX_TRIED])
    for run in reversed({run.index: run for run in runs if run}.values()):
        for entry in read_blocks([run], dates, []):
            if _could_open(entry, first):
                return entry
    return None


def _could_open(entry: CommentEntry, first: CommentEntry) -> bool:
    if not (entry.author and entry.has_marked_author and entry.has_prose):
        return False
    is_named = any(BODY & node.words for node in entry.body.root.ancestry(1))
    if first.author and first.author.name == entry.author.name:
        return is_named and bool(entry.date) and first.body.text[:40] not in entry.body.text
    return is_named or bool(entry.date and entry.body.root.link_size < entry.body.root.size / 3)
