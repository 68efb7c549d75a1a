"""Parses a page into nodes."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lxml import etree

from crawlers.html.extraction.nodes import INLINE, Node, words_of

# The parser's cost for a tag grows with its depth, so a page is read only as far as this.
MAX_DEPTH = 1_000

# No reader sees what is in these. The second kind needs no node either.
_UNSEEN = frozenset({"script", "textarea", "title", "iframe"})
_IGNORED = frozenset({"style", "svg", "select", "object", "input", "source"})
_RESOURCES = frozenset({"stylesheet", "preload", "icon", "apple-touch-icon", "dns-prefetch"})
# Only the links of a menu are kept.
_MENU_LAYOUT = frozenset({"ul", "li", "div", "span", "i", "img", "button"})
_MENU = frozenset({"menu", "nav", "submenu", "navbar"})
_OTHER_NAMING = ("itemprop", "property", "data-role", "data-hook", "data-testid")
_IS_NAMING = frozenset(_OTHER_NAMING)
_MAX_NAMING = 400


class Tree:
    """Holds a page's nodes. lxml calls `start`, `data`, `end` and `close` as it parses."""

    def __init__(self, html: str) -> None:
        self.nodes: list[Node] = []
        self.root = self._open = Node("document", None, self.nodes)
        self.nodes.append(self.root)
        # These elements have `words`.
        self.named: list[Node] = []
        # These texts are not blank.
        self.texts: list[Node] = []
        # An address's fragment can point to these.
        self.targets: dict[str, Node] = {}
        self._by_tag: defaultdict[str, list[Node]] = defaultdict(list)
        self._depth = self._unseen_depth = self._menu_depth = 0
        self._follows_inline = False
        self._pieces: list[str] = []
        self.data = self._pieces.append
        options: dict[str, Any] = {"target": self, "encoding": "utf-8", "huge_tree": True}
        with suppress(_TooDeepError, etree.XMLSyntaxError):
            etree.fromstring(html.encode(errors="replace"), etree.HTMLParser(**options))
        self._menu_depth = 0
        for _ in range(self._open.depth + self._unseen_depth + 1):
            self.end(self._open.tag)

    def tagged(self, *tags: str) -> list[Node]:
        return [node for tag in tags for node in self._by_tag.get(tag, ())]

    def tags(self) -> list[str]:
        return list(self._by_tag)

    def start(self, tag: str, attrs: dict[str, str]) -> None:
        parent = self._open
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _TooDeepError
        if self._unseen_depth:
            self._unseen_depth += 1
            return
        if self._menu_depth and tag in _MENU_LAYOUT:
            return
        is_inline = tag in INLINE
        if self._pieces:
            self._add_text(is_inline)
        if tag in _IGNORED or (tag == "link" and attrs.get("rel") in _RESOURCES):
            self._unseen_depth = 1
            return
        self._open = node = Node(tag, parent, self.nodes)
        self.nodes.append(node)
        parent.children.append(node)
        self._by_tag[tag].append(node)
        self._follows_inline = is_inline
        if tag in _UNSEEN:
            self._unseen_depth = 1
        if attrs:
            node.attrs = attrs
            naming = attrs.get("class", "")
            if "id" in attrs:
                self.targets[attrs["id"]] = node
                naming = f"{attrs['id'].rstrip('0123456789')} {naming}"
            if "name" in attrs and tag == "a":
                self.targets[attrs["name"]] = node
            if not _IS_NAMING.isdisjoint(attrs):
                naming = " ".join([*map(node.get, _OTHER_NAMING), naming])
            if naming:
                node.words = words_of(naming[:_MAX_NAMING])
                self.named.append(node)
        if tag == "nav" or (tag == "ul" and not _MENU.isdisjoint(node.words)):
            self._menu_depth = self._menu_depth or self._depth

    def end(self, tag: str) -> None:
        node = self._open
        self._depth -= 1
        if self._unseen_depth:
            self._unseen_depth -= 1
            if self._unseen_depth:
                return
            is_ignored = node.tag not in _UNSEEN
            node.raw = "" if is_ignored else "".join(self._pieces)
            self._pieces.clear()
            if is_ignored:
                return
        elif self._menu_depth:
            if self._depth < self._menu_depth:
                self._menu_depth = 0
            elif tag in _MENU_LAYOUT:
                return
        is_inline = tag in INLINE
        if self._pieces:
            self._add_text(is_inline)
        node.end = len(self.nodes)
        self._follows_inline = is_inline
        if parent := node.parent:
            self._open = parent
            if node.size:
                if tag == "a" and "href" in node.attrs:
                    node.link_size = node.size
                parent.size += node.size
                parent.link_size += node.link_size

    def close(self) -> None:
        pass

    def _add_text(self, precedes_inline: bool) -> None:
        raw = "".join(self._pieces)
        self._pieces.clear()
        size = len(raw.strip())
        # A blank matters only between two words.
        if size or (precedes_inline and self._follows_inline):
            parent = self._open
            text = Node("", parent, self.nodes)
            text.raw = raw
            self.nodes.append(text)
            parent.children.append(text)
            if size:
                text.size = len(" ".join(raw.split())) if size < 300 and "\n" in raw else size
                parent.size += text.size
                self.texts.append(text)


class _TooDeepError(Exception):
    pass


@contextmanager
def parsed(html: str) -> Iterator[Tree]:
    """Yields a tree that lasts as long as the `with` block.

    The garbage collector would spend more time on the nodes than the extraction does. So it is
    paused, and the nodes' cycles are cut here.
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
