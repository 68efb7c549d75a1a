"""Reads the title, author, date and number of comments that a page states."""

import re
from collections.abc import Callable, Iterator

from crawlers.html.extraction.authors import bare_name
from crawlers.html.extraction.bodies import schema_property
from crawlers.html.extraction.date_text import machine_date
from crawlers.html.extraction.dates import DateNode
from crawlers.html.extraction.linked_data import SchemaItem, date_of, subject_of, text_of
from crawlers.html.extraction.nodes import Node, position
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import COMMENT, OTHER_PAGES, PING
from crawlers.records.sources import DateOrder

_SEPARATOR = re.compile(r" [-–—|·•»/:]{1,2} ")
_PAGE_NUMBER = re.compile(
    r"[ ,(|–-]{1,4}(?:page|seite|página|pagina) \d+(?: (?:of|von) \d+| ?/ ?\d+)?\)?", re.I
)
_NOUN = r"(?:[ck]omm?ent\w*|responses?|thoughts?|gedanken?|reacties?|antworten|replies|reviews?)"
_NUMBER = r"([0-9]{1,3}(?:[.,][0-9]{3})+|[0-9]{1,6})"
_COUNT = re.compile(rf"{_NUMBER} {_NOUN}\b|{_NOUN} ?[(:] ?{_NUMBER}\)?$", re.I)
_BESIDE = COMMENT | OTHER_PAGES | {"sidebar"}
_MAX_TITLE = 500


class PageMetadata:
    """`start` is the index of the first comment's node. The article stands before it."""

    def __init__(self, tree: Tree, items: list[SchemaItem], start: int) -> None:
        self._tree = tree
        self._items = items
        self._subject = subject_of(items)
        self._start = start
        self._meta = {
            (meta.get("property") or meta.get("name")).lower(): meta.get("content").strip()
            for meta in reversed(tree.tagged("meta"))
        }

    def title(self) -> str | None:
        """Prefers a heading that the stated title repeats, since that also names the site."""
        window = next((node.raw for node in self._tree.tagged("title")), "")
        shared = self._meta.get("og:title") or text_of(self._subject, "headline") or ""
        window, shared, site = map(_tidy, (window, shared, self._meta.get("og:site_name", "")))
        nodes = self._tree.tagged("h1", "h2")[:30]
        headings = [_tidy(node.text) for node in nodes if 0 < node.size < _MAX_TITLE]
        headings = [text for text in headings if text != site and not _is_a_forum(text)]
        for stated in (shared, window):
            parts = _SEPARATOR.split(stated)
            long = (text for text in headings if text in stated and 3 * len(text) > len(stated))
            if repeated := max(long, key=len, default=None):
                return repeated
            if repeated := next((part for part in parts if part in headings), None):
                return repeated
        parts = _SEPARATOR.split(shared or window)
        if not shared and len(parts) > 1 and site not in parts:
            parts = parts[:-1] if len(parts[-1]) < 30 else parts[1:]
        return " - ".join(part for part in parts if part != site) or next(iter(headings), None)

    def author(self) -> str | None:
        stated = text_of(self._subject, "author")
        reference = self._subject.get("author")
        if not stated and isinstance(reference, dict) and "@id" in reference:
            people = (item for item in self._items if item.get("@id") == reference["@id"])
            stated = text_of(next(people, {}), "name")
        names = (stated, self._meta.get("author"), self._meta.get("article:author"))
        if name := next((name for name in names if name and "://" not in name), None):
            return name
        for node in self._in_article(_is_a_byline):
            link = next((part for part in node.subtree() if part.tag == "a" and part.size), node)
            if (name := bare_name(link.text)) and name.count(" ") < 4:
                return name
        return None

    def published_at(self, dates: dict[Node, DateNode], order: DateOrder | None) -> str | None:
        in_meta = self._meta.get("article:published_time", "")
        shown = (
            dates[node].read(order)
            for node in self._in_article(dates.__contains__)
            if any({"published", "date"} & n.words or n.tag == "time" for n in node.ancestry(1))
        )
        stated = date_of(self._subject) or machine_date(in_meta)
        return stated or machine_date(next(filter(None, shown), ""))

    def announced(self, found: int) -> int | None:
        """Returns the stated number of comments. One below `found` counts something else."""
        for written in self._counts(found):
            digits = re.sub(r"[.,]", "", written)
            if digits.isdecimal() and len(digits) < 9:
                # WordPress counts pingbacks too.
                pings = sum(bool(PING & node.words) for node in self._tree.tagged("li"))
                return max(found, int(digits) - pings) if int(digits) >= found else None
        return None

    def _counts(self, found: int) -> Iterator[str]:
        headings = self._tree.tagged("h2", "h3", "h4", "h5")
        for node in sorted(headings, key=position, reverse=True):
            is_near = 0 < self._start - node.index < 200 if found else "comments" in node.words
            if is_near and node.size < _MAX_TITLE and (count := _COUNT.match(node.text)):
                yield count[1] or count[2]
        yield text_of(self._subject, "commentCount") or ""
        counts = (node for node in self._tree.named if "count" in node.words)
        marked = [node for node in counts if schema_property(node) == "commentCount"]
        if len(marked) == 1:
            yield marked[0].get("content") or marked[0].text

    def _in_article(self, is_wanted: Callable[[Node], bool]) -> Iterator[Node]:
        title = next((node.index for node in self._tree.tagged("h1") if node.size), 0)
        near = self._tree.nodes[max(0, title - 20) : min(self._start, title + 600)]
        return (n for n in filter(is_wanted, near) if not any(map(_is_beside, n.ancestry(3))))


def _tidy(title: str) -> str:
    return _PAGE_NUMBER.sub("", " ".join(title[: 2 * _MAX_TITLE].split()))


def _is_a_forum(name: str) -> bool:
    return name.endswith(("Forum", "Forums")) and name.count(" ") < 4


def _is_a_byline(node: Node) -> bool:
    is_link = node.tag == "a" and node.get("rel") == "author"
    return (is_link or "author" in node.words) and 0 < node.size < 60


def _is_beside(node: Node) -> bool:
    return node.tag not in ("body", "html", "article") and bool(node.words & _BESIDE)
