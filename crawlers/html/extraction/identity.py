"""Each comment's own id, and which comment it answers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from crawlers.html.extraction.entries import Entry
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


class Identity(NamedTuple):
    comment_id: str
    # The fragment that leads to it.
    anchor: str | None


def find_identities(entries: list[Entry]) -> list[Identity | None]:
    offers = [dict(reversed(list(_offers(entry)))) for entry in entries]
    ranked = sorted({kind for offer in offers for kind in offer})
    chosen: list[Identity | None] = [None] * len(entries)
    taken: set[str] = set()
    by_kind: dict[tuple[int, str], dict[int, Identity]] = {kind: {} for kind in ranked}
    for place, offer in enumerate(offers):
        for kind, identity in offer.items():
            by_kind[kind][place] = identity
    is_wordpress = any("depth" in node.words for node in entries[0].block.lineage(1))
    for (rank, _), found in by_kind.items():
        ids = [identity.comment_id for identity in found.values()]
        counts = Counter(ids)
        if 2 * len(counts) <= len(ids) or (
            _are_positions(ids) and not (is_wordpress and rank == 0)
        ):
            continue
        for place, identity in found.items():
            is_free = counts[identity.comment_id] == 1 and identity.comment_id not in taken
            if is_free and not chosen[place]:
                chosen[place] = identity
                taken.add(identity.comment_id)
    return chosen


def _offers(entry: Entry) -> Iterator[tuple[tuple[int, str], Identity]]:
    """What could be the id, under its rank and the place where it was found."""
    block = entry.block
    outer = _outer(block)
    inner = (node for node in entry.parts[:150] if node.attrs and node.tag != "blockquote")
    for node in chain(outer, inner):
        anchor = node.get("id") or (node.get("name") if node.tag == "a" else "")
        if found := _WORDPRESS_ID.fullmatch(anchor):
            yield (0, ""), Identity(found[1], f"comment-{found[1]}")
            return
        if found := _PREFIXED.fullmatch(anchor[:100]):
            prefix = found[1] or found[3] or ""
            words = words_of(prefix)
            is_short = (
                len(prefix.strip("-_")) < 4 and found[2] and (node in outer or node.tag == "a")
            )
            if is_short or ((_SUBJECTS & words or "comment" in prefix) and not AUTHOR & words):
                rank = 2 if node in outer else 3
                yield (rank, prefix), Identity(found[2] or found[4], anchor)
        for name in sorted(_ID_ATTRIBUTES.intersection(node.attrs)):
            if node.get(name) and (node in outer or "comment" in name or "review" in name):
                yield (1, name), Identity(node.get(name), block.get("id") or None)


def _outer(block: Node) -> list[Node]:
    """The block, what wraps only it and its replies, and an empty anchor just before it."""
    found = [block]
    for node in block.lineage(2)[1:]:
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


def find_parents(entries: list[Entry], identities: list[Identity | None]) -> list[int | None]:
    places = {name: place for place, each in enumerate(identities) for name in each or () if name}
    parents: list[int | None] = []
    # The comments that the next one could answer, from the top level down.
    above: list[int] = []
    for place, entry in enumerate(entries):
        while above and not _is_below(entry.block, entries[above[-1]].block):
            above.pop()
        named = (places.get(name) for name in _named_parents(entry))
        stated = next((each for each in named if each is not None and each < place), None)
        parents.append(stated if stated is not None else above[-1] if above else None)
        above.append(place)
    return parents


def _named_parents(entry: Entry) -> Iterator[str]:
    for name in filter(_PARENT_ATTRIBUTE.fullmatch, entry.block.attrs):
        yield entry.block.get(name)
    for node in entry.parts:
        if "parent" in node.words or (node.tag == "a" and _is_answer_link(node)):
            address = node.get("href") or node.get("itemid") or node.get("content")
            yield address.rpartition("#")[2]


def _is_answer_link(link: Node) -> bool:
    return "#" in link.get("href") and any(_ANSWERS.search(n.text) for n in link.wrappers(70)[:2])


def _is_below(block: Node, other: Node) -> bool:
    if other.holds(block):
        return True
    if block.depth > other.depth:
        # Replies stand in a list beside their parent, or beside its wrapper.
        return any(node.holds(block) for node in other.lineage(2 if _is_wrapped(other) else 1))
    return block.depth == other.depth and _level(block) > _level(other)


def _is_wrapped(block: Node) -> bool:
    return bool(block.parent and block.parent.size < block.size + 30)


def _level(block: Node) -> int:
    """How far the classes or the style of a flat list indent it."""
    stated = block.get("data-depth") or block.get("data-level")
    if found := _DEPTH.search(f"depth{stated} {block.get('class')} {block.get('style')}"):
        return int(found[1] or found[2])
    return 2 if _INDENTED & block.words else 0
