"""Finds the part of a block that the reader wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from crawlers.html.extraction.nodes import HEADINGS, INLINE, Node, names_of, sample_of
from crawlers.html.extraction.template import Template, is_quote
from crawlers.html.extraction.vocabulary import AUTHOR, BODY, BOILERPLATE, BUTTON, COMMENT

_PARAGRAPHS = (INLINE - {"span"}) | HEADINGS | {"p", "pre", "ul", "ol"}
_TEXT_PROPERTIES = frozenset({"text", "reviewBody", "commentText", "articleBody", "description"})
_TEXT_WORDS = frozenset({"text", "body", "description"})
_NOT_BODY = BOILERPLATE | AUTHOR | {"title", "userinfo", "postprofile"}
_EDIT_NOTE = re.compile(
    r"\W*(?:last edit|edited (?:by|\w+ \d|\d)|(?:zuletzt )?(?:bearbeitet|geändert) (?:von|am)"
    r"|beitrag von .* bearbeitet|dernière (?:modification|édition)|última edición)",
    re.I,
)


class Body(NamedTuple):
    root: Node
    # These are the root's descendants that belong to the body, in reading order.
    nodes: list[Node]
    text: str


def schema_property(node: Node) -> str:
    """Returns the node's property in microdata or RDFa, without the vocabulary's prefix."""
    return (node.get("itemprop") or node.get("property")).rpartition(":")[2]


def is_marked_as_text(node: Node) -> bool:
    return (
        not _TEXT_WORDS.isdisjoint(node.words)
        and node.size > 0
        and schema_property(node) in _TEXT_PROPERTIES
    )


def find_bodies(template: Template, headers: list[list[Node]]) -> list[Body]:
    """Returns each block's body. `headers` has the nodes of each block's author and date."""
    finder = _BodyFinder(template, headers)
    return [finder.body(block) for block in template.blocks]


class _BodyFinder:
    def __init__(self, template: Template, headers: list[list[Node]]) -> None:
        self._template = template
        self._headers = dict(zip(template.blocks, headers, strict=True))
        self._prose: defaultdict[Node, float] = defaultdict(float)
        # This is each slot's share of its block's prose, summed over the blocks.
        self._share: defaultdict[int, float] = defaultdict(float)
        self._filled: Counter[int] = Counter()
        self._sample = sample_of(template.blocks, 5)
        for block in self._sample:
            self._weigh(block)
            for node in template.parts[block]:
                if node.size:
                    slot = template.slot[node]
                    self._share[slot] += min(1, self._prose[node] / (self._prose[block] or 1))
                    self._filled[slot] += 1
        self._root_slots = {template.slot.get(self._descend(block)) for block in self._sample}

    def _weigh(self, block: Node) -> None:
        template, prose, headers = self._template, self._prose, self._headers[block]
        if block in prose:
            return
        prose[block] = 0
        for node in reversed(template.parts[block]):
            if not node.size:
                continue
            if node in headers:
                prose[node] = 0
            elif not node.tag:
                prose[node] = node.size / template.repeats(node) ** 2 * _weight(node)
            elif node.tag == "a" or node.tag in HEADINGS:
                prose[node] *= 0.25
            elif _is_named_otherwise(node) and not any(map(node.contains, headers)):
                prose[node] *= 0.2
            parent = node.parent if node.parent is not block.parent else block
            prose[parent or block] += prose[node]

    def body(self, block: Node) -> Body:
        parts, headers = self._template.parts[block], self._headers[block]
        root = self._usual_root(block) or self._descend(block)
        own = set(parts)
        lines = [_line_of(header, root, self._prose) for header in headers if root.contains(header)]

        def is_left_out(node: Node) -> bool:
            if not node.tag and not (node.size and lines):
                return False
            return node not in own or node in lines or self._is_boilerplate(node, root)

        nodes = list(root.walk(is_left_out))
        return Body(root, nodes, "".join([node.raw for node in nodes if not node.tag]).strip())

    def _usual_root(self, block: Node) -> Node | None:
        """Returns the node in the sample's slot, unless this block has text in a new slot."""
        slots, parts = self._template.slot, self._template.parts[block]
        root = next((node for node in parts if slots[node] in self._root_slots), None)
        if not root or len(self._root_slots) > 1 or any(map(root.contains, self._headers[block])):
            return None
        beside = (
            node for node in parts if node.size > 30 and not node.tag and not root.contains(node)
        )
        siblings = (node for node in root.parent.children if node.size) if root.parent else ()
        return root if all(slots.get(n) in self._filled for n in (*beside, *siblings)) else None

    def _descend(self, block: Node) -> Node:
        self._weigh(block)
        if marked := next(filter(is_marked_as_text, self._template.parts[block]), None):
            return marked
        root = block
        while inner := self._inner(root, self._headers[block]):
            root = inner
        if _is_named_body(root) or any(map(root.contains, self._headers[block])):
            return root
        # Wrappers without a name may hide a body that has one.
        named = (
            n for n in self._template.unquoted(block) if root.contains(n) and _is_named_body(n)
        )
        return next((n for n in named if self._prose[n] > 0.85 * self._prose[root]), root)

    def _inner(self, node: Node, headers: Collection[Node]) -> Node | None:
        """Returns the one child that contains the body, if the body is not spread over several."""
        slots = self._template.slot
        count = len(self._sample)
        children = [
            child
            for child in node.children
            if child in slots and (child.size or self._share[slots[child]] > count / 2)
        ]
        if not children:
            return None
        best = max(children, key=self._score)
        is_named = not BODY.isdisjoint(best.words)
        if best in headers or not best.tag or is_quote(best):
            return None
        if len(children) == 1:
            return best if best.tag not in _PARAGRAPHS else None
        is_usual = self._filled[slots[best]] > 0.8 * count
        if best.tag in _PARAGRAPHS and not is_named:
            return None
        rest = [child for child in children if child is not best]
        if best.tag in ("tr", "td") and any(map(node.contains, headers)):
            return best
        # Whatever else is loose text, or a paragraph like this one, is part of the body too.
        if not is_named and any(
            self._prose[child] > 10
            and (
                (child.tag in _PARAGRAPHS and not names_of(child))
                or (child.tag, names_of(child)) == (best.tag, names_of(best))
                or is_quote(child)
            )
            and not any(map(child.contains, headers))
            for child in rest
        ):
            return None
        if any(map(node.contains, headers)):
            return best
        share = self._share[slots[best]] / (sum(self._share[slots[c]] for c in children) or 1)
        is_template = is_named or (count > 1 and bool(names_of(best)))
        return best if is_usual and is_template and share > 0.75 else None

    def _score(self, node: Node) -> float:
        slot = self._template.slot[node]
        parent = self._prose[node.parent] if node.parent else 0
        shared = self._share[slot] / len(self._sample)
        is_named = BODY & node.words and not _is_named_otherwise(node)
        return (shared + 0.3 * min(1, self._prose[node] / (parent or 1))) * (2 if is_named else 1)

    def _is_boilerplate(self, node: Node, root: Node) -> bool:
        if not node.tag:
            template = self._template
            return node.size < 30 and len(template.blocks) > 2 and template.is_fixed(node)
        if not node.size:
            return node.tag == "img" and "avatar" in node.words
        if node.size < 60 and node.tag in ("a", "span", "div") and BUTTON.fullmatch(node.text):
            return node.size < root.size
        if node.size < 160 and node.size < root.size and _EDIT_NOTE.match(node.text):
            return True
        if node in self._template.quoted or self._is_most_of(node, root):
            return False
        if node.tag in ("form", "footer", "header"):
            return True
        if node.tag in HEADINGS and ("title" in node.words or node.text.startswith(("Re:", "AW:"))):
            return True
        return node.size < 200 and node.tag != "a" and bool(BOILERPLATE & node.words)

    def _is_most_of(self, node: Node, root: Node) -> bool:
        if root in self._prose:
            return self._prose[node] > 0.5 * self._prose[root]
        return node.size > 0.8 * root.size


def _weight(text: Node) -> float:
    """Weighs short texts less, since they are often labels, counts or times."""
    return 1 if text.size > 25 else 0.5 if any(map(str.isalpha, text.raw)) else 0.1


def _is_named_body(node: Node) -> bool:
    return not BODY.isdisjoint(node.words) and not COMMENT.isdisjoint(node.words)


def _is_named_otherwise(node: Node) -> bool:
    return not _NOT_BODY.isdisjoint(node.words) and BODY.isdisjoint(node.words)


def _line_of(header: Node, root: Node, prose: dict[Node, float]) -> Node:
    """Returns the widest element around an author or date that has little else in it."""
    line = header
    for node in header.ancestry(header.depth - root.depth):
        if node.depth <= root.depth - (root.tag == "run") or prose[node] >= prose[root] > 0:
            break
        if node.size > 150 and prose[node] > 0.5 * prose[root]:
            break
        line = node
    return line
