"""What a page says of its article or thread."""

import re
from collections.abc import Callable, Iterator

from crawlers.extraction.authors import bare_name
from crawlers.extraction.bodies import schema_property
from crawlers.extraction.linked_data import Item, date_of, subject_of, text_of
from crawlers.extraction.nodes import Node
from crawlers.extraction.stamps import Stamp
from crawlers.extraction.tree import Tree
from crawlers.extraction.vocabulary import COMMENT, ELSEWHERE, SIDE
from crawlers.extraction.wording import Order, machine_date

_SEPARATOR = re.compile(r" [-–—|·•»:]+ ")
_PAGE_NUMBER = re.compile(
    r"[ ,(|–-]{1,4}(?:page|seite|página|pagina) \d+(?: \w+ \d+| ?/ ?\d+)?\)?", re.I
)
_NOUN = r"(?:[ck]omm?ent\w*|responses?|thoughts?|gedanken?|reacties?|antworten|replies|reviews?)"
_NUMBER = r"(\d{1,3}(?:[.,]\d{3})+|\d{1,6})"
_COUNT = re.compile(
    rf"{_NUMBER} {_NOUN}\b(?!\W*(?:per|pro|of|von) )|{_NOUN} ?[(:] ?{_NUMBER}\)?$", re.I
)
_HEADINGS = ("h2", "h3", "h4", "h5")


class Facts:
    """`start` is the index of the first comment's node: the article stands before it."""

    def __init__(self, tree: Tree, items: list[Item], start: int) -> None:
        self._tree = tree
        self._items = items
        self._subject = subject_of(items)
        self._start = start
        self._meta = {
            (meta.get("property") or meta.get("name")).lower(): " ".join(
                meta.get("content").split()
            )
            for meta in reversed(tree.tagged("meta"))
        }

    def title(self) -> str | None:
        window = " ".join(next((node.raw for node in self._tree.tagged("title")), "").split())
        stated = self._meta.get("og:title") or text_of(self._subject, "headline") or window
        stated, site = _PAGE_NUMBER.sub("", stated), self._meta.get("og:site_name")
        headings = [node for node in self._tree.tagged("h1", "h2")[:30] if 0 < node.size < 300]
        texts = [(node.tag, _PAGE_NUMBER.sub("", node.text)) for node in headings]
        parts = [part for part in _SEPARATOR.split(stated) if part != site]
        shown = [
            text for _, text in texts if text != site and (stated.startswith(text) or text in parts)
        ]
        shown = [text for text in shown if 3 * len(text) > len(stated) or text in parts[:1]]
        if shown:
            return max(shown, key=len)
        if stated == window and len(parts) > 1 and not (site and site in stated):
            return (
                max(parts, key=len)
                if len(parts) == 2 and len(parts[1]) > 30
                else " - ".join(parts[:-1])
            )
        return " - ".join(parts) or next((text for tag, text in texts if tag == "h1"), site)

    def author(self) -> str | None:
        stated = text_of(self._subject, "author")
        reference = self._subject.get("author")
        if not stated and isinstance(reference, dict) and "@id" in reference:
            people = (item for item in self._items if item.get("@id") == reference["@id"])
            stated = text_of(next(people, {}), "name")
        names = (stated, self._meta.get("author"), self._meta.get("article:author"))
        if name := next((name for name in names if name and "://" not in name), None):
            return name
        for node in self._in_article(
            lambda node: "author" in node.words or node.get("rel") == "author"
        ):
            if 0 < node.size < 60:
                link = next(
                    (part for part in node.subtree() if part.tag == "a" and part.size), node
                )
                if name := bare_name(link.text):
                    return name
        return None

    def published_at(self, stamps: dict[Node, Stamp], order: Order | None) -> str | None:
        stated = date_of(self._subject) or machine_date(
            self._meta.get("article:published_time", "")
        )
        shown = (
            stamps[node].read(order)
            for node in self._in_article(stamps.__contains__)
            if node.tag == "time" or {"published", "date"} & node.words
        )
        return stated or machine_date(next(filter(None, shown), ""))

    def announced(self, found: int) -> int | None:
        """A number below what the page shows counts something else, such as replies only."""
        for written in self._counts(found):
            digits = re.sub(r"[.,]", "", written)
            if digits.isdecimal() and len(digits) < 9:
                return int(digits) if int(digits) >= found else None
        return None

    def _counts(self, found: int) -> Iterator[str]:
        for heading in reversed(sorted(self._tree.tagged(*_HEADINGS), key=lambda n: n.index)):
            is_near = (
                0 < self._start - heading.index < 300 if found else "comments" in heading.words
            )
            if is_near and heading.size < 300 and (count := _COUNT.match(heading.text)):
                yield count[1] or count[2]
        yield text_of(self._subject, "commentCount") or ""
        marked = [
            n
            for n in self._tree.named
            if "count" in n.words and schema_property(n) == "commentCount"
        ]
        if len(marked) == 1:
            yield marked[0].get("content") or marked[0].text

    def _in_article(self, is_wanted: Callable[[Node], bool]) -> Iterator[Node]:
        first = next((node.index for node in self._tree.tagged("h1") if node.size), 0)
        for node in self._tree.nodes[max(0, first - 30) : min(self._start, first + 1_000)]:
            if (
                node.attrs
                and is_wanted(node)
                and not any(_is_beside(each) for each in node.lineage(3))
            ):
                yield node


def _is_beside(node: Node) -> bool:
    if node.tag in ("body", "html", "article"):
        return False
    return bool(node.words & (COMMENT | ELSEWHERE | SIDE - {"footer"}))
