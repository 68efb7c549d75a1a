"""Parses a page into nodes."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lxml import etree

from crawlers.extraction.nodes import INLINE, Node, words_of

# The parser's cost for a tag grows with its depth, so a page is read only as far as this.
MAX_DEPTH = 1_000

_UNSEEN = frozenset({"script", "style", "svg", "select", "textarea", "title", "iframe", "object"})
_OTHER_NAMING = ("id", "itemprop", "property", "data-role", "data-hook", "data-testid")
_IS_NAMING = frozenset(_OTHER_NAMING)
_MAX_NAMING = 400


class Tree:
    """Also the parser's target: `start`, `data`, `end` and `close` receive its events."""

    def __init__(self, html: str) -> None:
        self.root = self._open = Node()
        self.nodes = self.root.nodes = [self.root]
        self.root.tag, self.root.children = "document", []
        self.with_attrs: list[Node] = []
        # Those that are not blank.
        self.texts: list[Node] = []
        # What an address's fragment can point to.
        self.targets: dict[str, Node] = {}
        self._by_tag: defaultdict[str, list[Node]] = defaultdict(list)
        self._unseen_depth = 0
        self._follows_inline = False
        self._pieces: list[str] = []
        self.data = self._pieces.append
        options: dict[str, Any] = {"target": self, "encoding": "utf-8", "huge_tree": True}
        with suppress(_TooDeepError, etree.XMLSyntaxError):
            etree.fromstring(html.encode(errors="replace"), etree.HTMLParser(**options))
        for _ in range(self._open.depth + self._unseen_depth + 1):
            self.end(self._open.tag)

    def tagged(self, *tags: str) -> list[Node]:
        return [node for tag in tags for node in self._by_tag.get(tag, ())]

    def start(self, tag: str, attrs: dict[str, str]) -> None:
        parent: Any = self._open
        if parent.depth + self._unseen_depth >= MAX_DEPTH:
            raise _TooDeepError
        if self._unseen_depth:
            self._unseen_depth += 1
            return
        if self._pieces:
            self._add_text()
        self._open = node = Node()
        node.tag, node.parent, node.nodes, node.children = tag, parent, self.nodes, []
        node.index, node.depth = len(self.nodes), parent.depth + 1
        self.nodes.append(node)
        parent.children.append(node)
        self._by_tag[tag].append(node)
        self._unseen_depth = tag in _UNSEEN
        self._follows_inline = tag in INLINE
        if attrs:
            node.attrs = attrs
            self.with_attrs.append(node)
            naming = attrs.get("class", "")[:_MAX_NAMING]
            if not _IS_NAMING.isdisjoint(attrs):
                others = [attrs[name][:_MAX_NAMING] for name in _OTHER_NAMING if name in attrs]
                naming = " ".join([naming, *others])
            if naming:
                node.words = words_of(naming)
            if target := attrs.get("id") or (tag == "a" and attrs.get("name")):
                self.targets[target] = node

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
        node.end = len(self.nodes)
        self._follows_inline = tag in INLINE
        if parent := node.parent:
            self._open = parent
            if node.size:
                if tag == "a" and "href" in node.attrs:
                    node.link_size = node.size
                parent.size += node.size
                parent.link_size += node.link_size

    def close(self) -> None:
        pass

    def _add_text(self) -> None:
        raw = "".join(self._pieces)
        self._pieces.clear()
        is_blank = raw.isspace()
        if is_blank and not self._follows_inline:
            return
        parent: Any = self._open
        text = Node()
        text.raw, text.parent, text.nodes, text.depth = raw, parent, self.nodes, parent.depth + 1
        text.index = len(self.nodes)
        text.end = text.index + 1
        self.nodes.append(text)
        parent.children.append(text)
        if not is_blank:
            text.size = len(raw.strip())
            if "  " in raw or "\t" in raw:
                text.size = len(" ".join(raw.split()))
            parent.size += text.size
            self.texts.append(text)


class _TooDeepError(Exception):
    pass


@contextmanager
def parsed(html: str) -> Iterator[Tree]:
    """A tree that lasts as long as the `with` block.

    The garbage collector would spend more time on the nodes than the extraction does. So it rests,
    and the nodes' cycles are cut here.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        tree = Tree(html)
        yield tree
        for node in tree.nodes:
            node.parent = None
        tree.nodes.clear()
        vars(tree).clear()
    finally:
        if was_collecting:
            gc.enable()
