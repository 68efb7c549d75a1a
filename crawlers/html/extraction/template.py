"""Aligns the blocks of a group, so that what is unclear in one is settled by the others."""

from collections import Counter
from collections.abc import Iterable

from crawlers.html.extraction.nodes import INLINE, Node, classes_of
from crawlers.html.extraction.vocabulary import PING, QUOTE, SIGNATURE

_CONTROLS = frozenset({"button", "input", "label", "noscript", "template", "nav"})
_NOT_CONTENT = SIGNATURE | {"breadcrumb", "breadcrumbs", "respond"}


def is_quote(node: Node) -> bool:
    if node.tag == "blockquote":
        # Some forums put every post into a blockquote.
        return node.words.isdisjoint(("postcontent", "message", "comment", "ugc"))
    return node.tag not in INLINE and node.tag != "li" and not QUOTE.isdisjoint(node.words)


def is_ping(block: Node) -> bool:
    return any(PING & node.words for node in block.ancestry(1))


def _is_not_content(node: Node) -> bool:
    if _NOT_CONTENT.isdisjoint(node.words):
        return False
    # On some sites the "signature" is the line with the author and the date.
    return not any("author" in part.words for part in node.subtree(60)[1:])


class Template:
    """Gives each node a slot, which is the same number for the same part of each block."""

    def __init__(self, blocks: list[Node], others: Iterable[Node] = ()) -> None:
        self.blocks = blocks
        self._boundaries = {*blocks, *others}
        self.parts = {block: list(block.walk(self._is_skipped)) for block in blocks}
        names = Counter(
            name
            for parts in self.parts.values()
            for name in {name for node in parts if node.words for name in classes_of(node)}
        )
        self._usual = {name for name, count in names.items() if count > 0.7 * len(blocks)}
        self._labels: dict[str, int] = {}
        self.slot: dict[Node, int] = {}
        self.quoted: set[Node] = set()
        self._repeats: Counter[tuple[int, str]] = Counter()
        for block in blocks:
            self._align(block)

    def _is_skipped(self, node: Node) -> bool:
        if not node.tag:
            return not node.size
        return node in self._boundaries or node.tag in _CONTROLS or _is_not_content(node)

    def _align(self, block: Node) -> None:
        slots, labels, quoted_until = self.slot, self._labels, 0
        taken: dict[int, int] = {}
        texts = set()
        for node in self.parts[block]:
            classes = node.attrs.get("class", "")
            if classes not in labels:
                labels[classes] = hash(tuple(filter(self._usual.__contains__, classes_of(node))))
            kind = hash((slots.get(node.parent or node), node.tag, labels[classes]))
            taken[kind] = taken.get(kind, 0) + 1
            slots[node] = kind + taken[kind]
            if not node.tag:
                texts.add((slots[node], node.raw.strip()))
            elif node.size and node.index >= quoted_until and is_quote(node):
                self.quoted.update(node.subtree())
                quoted_until = node.end
        self._repeats.update(texts)

    def repeats(self, text: Node) -> int:
        """Returns how many blocks have this text in this slot."""
        return self._repeats[self.slot.get(text, 0), text.raw.strip()]

    def is_fixed(self, text: Node) -> bool:
        """Returns whether the text is part of the template, and not by a reader."""
        return self.repeats(text) > max(1, 0.6 * len(self.blocks))

    def unquoted(self, block: Node) -> list[Node]:
        return [node for node in self.parts[block] if node not in self.quoted]
