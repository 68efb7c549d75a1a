"""Finds each comment's own id, and which comment it answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from crawlers.html.extraction.entries import CommentEntry
from crawlers.html.extraction.nodes import Node, words_of
from crawlers.html.extraction.vocabulary import AUTHOR, COMMENT, POST, REPLY

_WORDPRESS_ID = re.compile(r"(?:li-|div-)?comment-(\d+)")
_ID_ATTRIBUTES = frozenset(
    f"data-{kind}{separator}id"
    for kind in ("", "c", "comment", "review", "post", "answer", "reply", "message")
    for separator in ("", "-", "_")
)
_PREFIXED = re.compile(r"([a-zA-Z_-]*)(\d+)|([a-zA-Z_-]*[-_]|)((?=[a-zA-Z]*\d)[a-zA-Z\d-]{6,})")
_PARENT_ATTRIBUTE = re.compile(r"data-(?:comment[-_]?)?(?:parent|(?:in-)?reply-?to)(?:[-_]?id)?")
_ANSWERS = re.compile(
    r"(?:in )?(?:reply(?:ing)?|response) to|antwort (?:auf|an)|réponse à|respuesta a|^parent$", re.I
)
_DEPTH = re.compile(r"(?:depth|level|indent)[-_]{0,2}(\d\d?)\b|(?:margin|padding)-left: ?(\d{1,4})")
_INDENTED = frozenset({"indented", "child", "nested"})
_SUBJECTS = COMMENT | POST | REPLY
# Smaller numbers that count up or down are positions.
_MAX_POSITION = 5_000


class CommentId(NamedTuple):
    comment_id: str
    # This fragment leads to the comment.
    anchor: str | None


def find_ids(entries: list[CommentEntry]) -> list[CommentId | None]:
    chosen: list[CommentId | None] = [None] * len(entries)
    taken: set[str] = set()
    by_kind: dict[tuple[int, str], dict[int, CommentId]] = defaultdict(dict)
    for place, entry in enumerate(entries):
        for kind, found_id in _candidates(entry):
            by_kind[kind].setdefault(place, found_id)
    is_wordpress = any("depth" in node.words for node in entries[0].block.ancestry(1))
    for (rank, _), found in sorted(by_kind.items()):
        ids = [found_id.comment_id for found_id in found.values()]
        counts = Counter(ids)
        are_positions = _are_positions(ids) and not (is_wordpress and rank == 0)
        if are_positions or 2 * len(counts) <= len(ids):
            continue
        for place, found_id in found.items():
            is_free = counts[found_id.comment_id] == 1 and found_id.comment_id not in taken
            if is_free and not chosen[place]:
                chosen[place] = found_id
                taken.add(found_id.comment_id)
    return chosen


def _candidates(entry: CommentEntry) -> Iterator[tuple[tuple[int, str], CommentId]]:
    """Yields what could be the id, each under its rank and the place where it was found."""
    block = entry.block
    outer = _outer(block)
    inner = (node for node in entry.parts[:150] if node.attrs and node.tag != "blockquote")
    for node in chain(outer, inner):
        anchor = node.get("id") or (node.get("name") if node.tag == "a" else "")
        if found := _WORDPRESS_ID.fullmatch(anchor):
            yield (0, ""), CommentId(found[1], f"comment-{found[1]}")
            return
        if found := _PREFIXED.fullmatch(anchor[:100]):
            prefix = found[1] or found[3] or ""
            words = words_of(prefix)
            is_short = len(prefix.strip("-_")) < 4 and found[2]
            is_named = (_SUBJECTS & words or "comment" in prefix) and not AUTHOR & words
            if is_named or (is_short and (node in outer or node.tag == "a")):
                rank = 2 if node in outer else 3
                yield (rank, prefix), CommentId(found[2] or found[4], anchor)
        for name in sorted(_ID_ATTRIBUTES.intersection(node.attrs)):
            if node.get(name) and (node in outer or "comment" in name or "review" in name):
                yield (1, name), CommentId(node.get(name), block.get("id") or None)


def _outer(block: Node) -> list[Node]:
    """Returns the block, what wraps only it and its replies, and an empty anchor just before it."""
    found = [block]
    for node in block.ancestry(2)[1:]:
        is_first = block.index - node.index < 30 and not any(
            each.size and not each.tag for each in node.nodes[node.index : block.index]
        )
        if is_first and (node.tag == "li" or (node.size == block.size and node is block.parent)):
            found.append(node)
    before = block.nodes[block.index - 1]
    if before.tag == "a" and before.parent is block.parent and "href" not in before.attrs:
        found.append(before)
    return found


def _are_positions(ids: list[str]) -> bool:
    if not all(each.isdecimal() and len(each) < 9 and int(each) < _MAX_POSITION for each in ids):
        return False
    steps = {int(second) - int(first) for first, second in pairwise(ids)}
    return steps in ({1}, {-1}) or (not steps and int(ids[0]) < 2)


def find_parents(
    entries: list[CommentEntry], found_ids: list[CommentId | None]
) -> list[int | None]:
    places = {name: place for place, each in enumerate(found_ids) for name in each or () if name}
    parents: list[int | None] = []
    # These are the comments that the next one could answer, from the top level down.
    above: list[int] = []
    for place, entry in enumerate(entries):
        while above and not _is_below(entry.block, entries[above[-1]].block):
            above.pop()
        named = (places.get(name) for name in _named_parents(entry))
        stated = next((each for each in named if each is not None and each < place), None)
        parents.append(stated if stated is not None else above[-1] if above else None)
        above.append(place)
    return parents


def _named_parents(entry: CommentEntry) -> Iterator[str]:
    for name in filter(_PARENT_ATTRIBUTE.fullmatch, entry.block.attrs):
        yield entry.block.get(name)
    for node in entry.parts:
        if "parent" in node.words or (node.tag == "a" and _is_answer_link(node)):
            address = node.get("href") or node.get("itemid") or node.get("content")
            yield address.rpartition("#")[2]


def _is_answer_link(link: Node) -> bool:
    return "#" in link.get("href") and any(_ANSWERS.search(n.text) for n in link.wrappers(70)[:2])


def _is_below(block: Node, other: Node) -> bool:
    if other.contains(block):
        return True
    if block.depth > other.depth:
        # Replies stand in a list beside their parent, or beside its wrapper.
        return any(node.contains(block) for node in other.ancestry(2 if _is_wrapped(other) else 1))
    return block.depth == other.depth and _level(block) > _level(other)


def _is_wrapped(block: Node) -> bool:
    return bool(block.parent and block.parent.size < block.size + 30)


def _level(block: Node) -> int:
    """Returns how far the classes or the style of a flat list indent it."""
    stated = block.get("data-depth") or block.get("data-level")
    if found := _DEPTH.search(f"depth{stated} {block.get('class')} {block.get('style')}"):
        return int(found[1] or found[2])
    return 2 if _INDENTED & block.words else 0
