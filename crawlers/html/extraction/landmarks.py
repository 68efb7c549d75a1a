"""What every comment has one of: a date, or something marked as a person's name."""

import re
from collections.abc import Iterable
from itertools import pairwise

from crawlers.html.extraction.nodes import Node, position
from crawlers.html.extraction.stamps import Stamp, is_other_event
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import AUTHOR, PING, SAYS, is_profile

_SAYS = re.compile(rf"\b(?:{SAYS})\s?(?::|…|\.\.\.)\s*$", re.I)
_FORM = frozenset({"form", "commentform", "respond"})


def find_landmarks(tree: Tree, stamps: dict[Node, Stamp]) -> list[Node]:
    in_pings = _inside(node for node in tree.named if not PING.isdisjoint(node.words))
    in_forms = _inside(node for node in tree.named if not _FORM.isdisjoint(node.words))
    dates = [node for node, stamp in stamps.items() if not is_other_event(stamp)]
    names = [node for node in _names(tree) if node not in in_forms]
    # Where there are dates, these would only lead to the same blocks.
    names += sayings(tree) if len(dates) < 4 else []
    return [node for node in (*dates, *names) if node not in in_pings]


def sayings(tree: Tree) -> list[Node]:
    """Texts that end like "Ann says:"."""
    labels = (text for text in tree.texts if 3 < text.size < 40 and text.raw.rstrip()[-1] in ":.…")
    return [text for text in labels if _SAYS.search(text.raw)]


def _inside(boxes: Iterable[Node]) -> set[Node]:
    """A large box is taken for a wrapper, which holds more than its name says."""
    found: set[Node] = set()
    for box in boxes:
        if box.size < 2_000 and box not in found:
            found.update(box.subtree())
    return found


def _names(tree: Tree) -> list[Node]:
    named = {n for n in tree.named if 0 < n.size < 60 and not AUTHOR.isdisjoint(n.words)}
    linked = (a for a in tree.tagged("a") if 0 < a.size < 30 and is_profile(a.get("href")))
    found = sorted(named.union(linked), key=position)
    return [node for node, after in pairwise([*found, tree.root]) if not node.holds(after)]
