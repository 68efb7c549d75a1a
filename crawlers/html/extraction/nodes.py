"""A node is an element or a text. It knows its place in reading order, and how much text it has.

A subtree is a slice of the page's list of nodes, so nothing that walks one recurses.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

INLINE = frozenset(
    {"", "a", "abbr", "acronym", "b", "bdi", "big", "br", "cite", "code", "del", "em", "font", "i"}
    | {"img", "ins", "kbd", "mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub"}
    | {"sup", "time", "tt", "u", "wbr"}
)
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_JOINED = INLINE - {"br"}
_NUMBERED = re.compile(r"(?<=[-_])(?=[a-zA-Z]*\d)[a-zA-Z\d]+|\d+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SEPARATORS = {code: code if chr(code).isalpha() else 32 for code in range(128)}
_NO_ATTRIBUTES: dict[str, str] = {}
_NO_CHILDREN: list[Node] = []
_NO_WORDS: frozenset[str] = frozenset()

position: Callable[[Node], int] = attrgetter("index")


class Node:
    __slots__ = (
        *("attrs", "children", "depth", "end", "index", "link_size", "nodes", "parent", "raw"),
        *("size", "tag", "words"),
    )

    def __init__(self, tag: str, parent: Node | None, nodes: list[Node]) -> None:
        # A text has an empty tag.
        self.tag = tag
        self.attrs = _NO_ATTRIBUTES
        self.parent = parent
        self.children: list[Node] = [] if tag else _NO_CHILDREN
        self.nodes = nodes
        self.index = index = len(nodes)
        self.end = index + 1
        self.depth: int = parent.depth + 1 if parent else 0
        # This is the characters of a text, or the source of a script or title.
        self.raw = ""
        self.size = self.link_size = 0
        # These words are in its classes, id and the like: "commentBody" has "comment" and "body".
        self.words = _NO_WORDS

    def get(self, name: str) -> str:
        return self.attrs.get(name, "")

    def contains(self, other: Node) -> bool:
        return self.index <= other.index < self.end

    def subtree(self, limit: int | None = None) -> list[Node]:
        return self.nodes[self.index : min(self.end, self.index + limit) if limit else self.end]

    def ancestry(self, levels: int) -> list[Node]:
        """Returns the node, and then up to `levels` of its ancestors."""
        found, node = [self], self.parent
        while node and len(found) <= levels:
            found.append(node)
            node = node.parent
        return found

    def wrappers(self, max_size: int) -> list[Node]:
        """Returns the node and its nearest ancestors, while they have little text."""
        found: list[Node] = []
        node: Node | None = self
        while node and node.size <= max_size and len(found) < 5:
            found.append(node)
            node = node.parent
        return found

    def walk(self, is_skipped: Callable[[Node], object]) -> Iterator[Node]:
        """Yields the descendants in reading order, less the subtrees of those that are skipped."""
        nodes, index = self.nodes, self.children[0].index if self.children else self.end
        while index < self.end:
            node = nodes[index]
            if is_skipped(node):
                index = node.end
            else:
                yield node
                index += 1

    @property
    def text(self) -> str:
        """Returns the text of a name, label or heading. A large subtree is cut short."""
        if not self.tag:
            return " ".join(self.raw.split())
        if self.end == self.index + 2 and not self.children[0].tag:
            return " ".join(self.children[0].raw.split())
        parts = [" " if node.tag not in _JOINED else node.raw for node in self.subtree(200)]
        return " ".join("".join(parts).split())


class NodeIndex:
    """Looks up some of a page's nodes by their position."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes = sorted(nodes, key=position)
        self._indexes = list(map(position, self._nodes))

    def within(self, block: Node, limit: int = 1) -> list[Node]:
        start = bisect_left(self._indexes, block.index)
        return self._nodes[start : min(start + limit, bisect_left(self._indexes, block.end))]

    def before(self, block: Node) -> Node | None:
        count = bisect_left(self._indexes, block.index)
        return self._nodes[count - 1] if count else None


@lru_cache(20_000)
def words_of(names: str) -> frozenset[str]:
    if names.islower():
        return frozenset(names.translate(_SEPARATORS).split())
    return frozenset(" ".join(_WORD.findall(names)).lower().split())


def classes_of(node: Node) -> tuple[str, ...]:
    """Returns its classes, without the numbers that vary from one block to the next."""
    return _classes(node.attrs.get("class", "")[:400])


def names_of(node: Node) -> tuple[str, ...]:
    """Returns its classes, and the pattern of its id."""
    names = classes_of(node)
    if identifier := node.attrs.get("id"):
        return (*names, f"#{_NUMBERED.sub('0', identifier[:80])}")
    return names


@lru_cache(20_000)
def _classes(classes: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.rstrip("0123456789") for name in classes.split()[:8]))


def type_of(node: Node) -> str:
    """Returns its schema.org type, in microdata or RDFa."""
    return node.get("itemtype") or node.get("typeof")


def sample_of(blocks: list[Node], size: int) -> list[Node]:
    """Returns about `size` evenly spread blocks."""
    return blocks[:: max(1, len(blocks) // size)]


def most(blocks: list[Node], predicate: Callable[[Node], object]) -> bool:
    """Returns whether the predicate is true of most blocks in a sample."""
    sample = sample_of(blocks, 5)
    return 2 * len(list(filter(predicate, sample))) > len(sample)
