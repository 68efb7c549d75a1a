"""Lines up the blocks of a group, so that what is unclear in one is settled by the others."""

from collections import Counter
from collections.abc import Callable, Iterable

from crawlers.extraction.tree import INLINE, Node, names_of
from crawlers.extraction.vocabulary import PING, QUOTE, SIGNATURE

_CONTROLS = frozenset({"button", "input", "label", "noscript", "template", "nav"})
_FOREIGN = SIGNATURE | {"breadcrumb", "breadcrumbs"}


def is_quote(node: Node) -> bool:
    if node.tag == "blockquote":
        # Some forums put every post into a blockquote.
        return node.words.isdisjoint(("postcontent", "message", "comment", "ugc"))
    return node.tag not in INLINE and node.tag != "li" and not QUOTE.isdisjoint(node.words)


def is_ping(block: Node) -> bool:
    return any(PING & node.words for node in block.lineage(1))


class Template:
    """A slot is a place in the template: the same number for the same part of each block."""

    def __init__(self, blocks: list[Node], others: Iterable[Node] = ()) -> None:
        self.blocks = blocks
        self.apart = {*blocks, *others}
        self.parts = {block: list(block.walk(self._is_foreign)) for block in blocks}
        names = Counter(
            name
            for parts in self.parts.values()
            for name in {name for node in parts if node.attrs for name in names_of(node)}
        )
        self._usual = {name for name, count in names.items() if count > 0.7 * len(blocks)}
        self.slot: dict[Node, int] = {}
        self.quoted: set[Node] = set()
        self._repeats: Counter[tuple[int, str]] = Counter()
        for block in blocks:
            self._line_up(block)

    def _is_foreign(self, node: Node) -> bool:
        if not node.tag:
            return not node.size
        return (
            node in self.apart
            or node.tag in _CONTROLS
            or not _FOREIGN.isdisjoint(node.words)
            or node.get("id") == "respond"
        )

    def _line_up(self, block: Node) -> None:
        slots, texts = self.slot, set()
        taken: dict[int, int] = {}
        for node in self.parts[block]:
            names = [name for name in names_of(node) if name in self._usual] if node.attrs else ()
            above = slots.get(node.parent, 0) if node.parent else 0
            kind = hash((above, node.tag, *names))
            taken[kind] = taken.get(kind, 0) + 1
            slots[node] = hash((kind, taken[kind]))
            if node.parent in self.quoted or (node.tag and is_quote(node)):
                self.quoted.add(node)
            if not node.tag:
                texts.add((slots[node], node.raw.strip()))
        self._repeats.update(texts)

    def repeats(self, text: Node) -> int:
        """In how many blocks this text stands in this place."""
        return self._repeats[self.slot.get(text, 0), text.raw.strip()]

    def is_fixed(self, text: Node) -> bool:
        """Whether the template wrote it, and not a reader."""
        return self.repeats(text) > max(1, 0.6 * len(self.blocks))

    def select(self, block: Node, is_wanted: Callable[[Node], object]) -> list[Node]:
        """The block's own nodes, outside its quotes."""
        return [node for node in self.parts[block] if is_wanted(node) and node not in self.quoted]
