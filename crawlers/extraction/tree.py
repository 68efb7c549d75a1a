"""A page as a list of nodes in reading order, in which a subtree is a slice.

Nothing that walks it recurses, and a node knows how much text it holds.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile

from lxml import etree

# The parser's cost for a tag grows with its depth, so a page is read only as far as this.
MAX_DEPTH = 1_000

INLINE = frozenset(
    {"", "a", "abbr", "acronym", "b", "bdi", "big", "br", "cite", "code", "del", "em", "font", "i"}
    | {"img", "ins", "kbd", "mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub"}
    | {"sup", "time", "tt", "u", "wbr"}
)
_UNSEEN = frozenset({"script", "style", "svg", "select", "textarea", "title", "iframe", "object"})
_NAMING = ("class", "id", "itemprop", "property", "data-role", "data-hook", "data-testid")
_NO_WORDS: frozenset[str] = frozenset()
_NUMBERED = re.compile(r"(?<=[-_])(?=[a-zA-Z]*\d)[a-zA-Z\d]+|\d+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Node:
    """An element, or a run of text if `tag` is empty."""

    __slots__ = (
        *("attrs", "children", "depth", "end", "index", "link_size", "nodes", "parent", "raw"),
        *("size", "tag", "words"),
    )

    def __init__(
        self, tag: str, attrs: dict[str, str], parent: "Node | None", nodes: "list[Node]"
    ) -> None:
        self.tag = tag
        self.attrs = attrs
        self.parent = parent
        self.nodes = nodes
        self.children: list[Node] = []
        self.depth: int = parent.depth + 1 if parent else 0
        self.index = len(nodes)
        self.end = self.index + 1
        # The characters of a text, or the source of a script or title.
        self.raw = ""
        self.size = self.link_size = 0
        # The words in its classes, id and the like: "commentBody" has "comment" and "body".
        self.words = (
            words_of(" ".join([attrs[name] for name in _NAMING if name in attrs]))
            if attrs
            else _NO_WORDS
        )
        nodes.append(self)
        if parent:
            parent.children.append(self)

    def get(self, name: str) -> str:
        return self.attrs.get(name, "")

    def holds(self, other: "Node") -> bool:
        return self.index <= other.index < self.end

    def subtree(self) -> "list[Node]":
        return self.nodes[self.index : self.end]

    def lineage(self, levels: int = MAX_DEPTH) -> "Iterator[Node]":
        """The node, and then up to `levels` of its ancestors."""
        node: Node | None = self
        while node and levels >= 0:
            yield node
            node, levels = node.parent, levels - 1

    def wrappers(self, max_size: int) -> "list[Node]":
        """The node and its nearest ancestors, while they hold little text."""
        return list(takewhile(lambda node: node.size <= max_size, self.lineage(4)))

    def walk(self, is_skipped: "Callable[[Node], object]") -> "Iterator[Node]":
        """The descendants in reading order, less the subtrees of those that are skipped."""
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
        if not self.tag:
            return " ".join(self.raw.split())
        parts = (
            node.raw if not node.tag else " "
            for node in self.subtree()
            if not node.tag or node.tag == "br" or node.tag not in INLINE
        )
        return " ".join("".join(parts).split())


@lru_cache(20_000)
def words_of(names: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(names)))


def names_of(node: Node) -> tuple[str, ...]:
    """Classes, id and type, without what varies from one block to the next."""
    if not (attrs := node.attrs):
        return ()
    return _names(attrs.get("class", ""), attrs.get("id", ""), attrs.get("itemtype", ""))


@lru_cache(20_000)
def _names(classes: str, identifier: str, itemtype: str) -> tuple[str, ...]:
    names = [f".{name.rstrip('0123456789')}" for name in classes.split()[:8]]
    names += [f"#{_NUMBERED.sub('0', identifier[:80])}"] if identifier else []
    return tuple(dict.fromkeys([*names, itemtype] if itemtype else names))


class Tree:
    def __init__(self, html: str) -> None:
        self.nodes: list[Node] = []
        self.root = Node("document", {}, None, self.nodes)
        self._by_tag: dict[str, list[Node]] = {}
        builder = _Builder(self.root, self._by_tag)
        parser = etree.HTMLParser(target=builder, encoding="utf-8", huge_tree=True)  # type: ignore
        with suppress(_TooDeepError, etree.XMLSyntaxError):
            etree.fromstring(html.encode(errors="replace"), parser)
        builder.finish()
        self.with_attrs = [node for node in self.nodes if node.attrs]
        # What an address's fragment can point to.
        self.targets = {node.get("name"): node for node in self.tagged("a")}
        self.targets |= {node.attrs["id"]: node for node in self.with_attrs if "id" in node.attrs}
        self.targets.pop("", None)

    def tagged(self, *tags: str) -> list[Node]:
        return [node for tag in tags for node in self._by_tag.get(tag, ())]


class _TooDeepError(Exception):
    pass


class _Builder:
    """Receives the parser's events."""

    def __init__(self, root: Node, by_tag: dict[str, list[Node]]) -> None:
        self._open = root
        self._nodes = root.nodes
        self._by_tag = by_tag
        self._unseen_depth = 0
        self._pieces: list[str] = []
        self.data = self._pieces.append

    def start(self, tag: str, attrs: dict[str, str]) -> None:
        if self._unseen_depth:
            self._unseen_depth += 1
        else:
            if self._pieces:
                self._add_text()
            self._open = Node(tag, attrs or {}, self._open, self._nodes)
            self._by_tag.setdefault(tag, []).append(self._open)
            self._unseen_depth = tag in _UNSEEN
        if self._open.depth + self._unseen_depth > MAX_DEPTH:
            raise _TooDeepError

    def end(self, tag: str) -> None:
        node = self._open
        if self._unseen_depth:
            self._unseen_depth -= 1
            if self._unseen_depth:
                return
            node.raw = "".join(self._pieces)
            self._pieces.clear()
        elif self._pieces:
            self._add_text()
        node.end = len(self._nodes)
        if tag == "a" and "href" in node.attrs:
            node.link_size = node.size
        if parent := node.parent:
            parent.size += node.size
            parent.link_size += node.link_size
            self._open = parent

    def close(self) -> None:
        pass

    def finish(self) -> None:
        for _ in range(self._open.depth + self._unseen_depth + 1):
            self.end(self._open.tag)

    def _add_text(self) -> None:
        raw = "".join(self._pieces)
        self._pieces.clear()
        text = Node("", {}, self._open, self._nodes)
        text.raw = raw
        text.size = len(" ".join(raw.split()))
        self._open.size += text.size
