"""Blocks that stand for another page: excerpts, rows of a forum's index, "recent comments"."""

import re

from crawlers.html.extraction.addresses import Addresses
from crawlers.html.extraction.nodes import HEADINGS, Node, Places, type_of
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import AUTHOR, COMMENT, is_profile
from crawlers.html.extraction.wording import find_date

_ARTICLE_TYPE = re.compile(r"(?:Article|BlogPosting|Product|Recipe|Event)$")
_READ_ON = re.compile(r"\W*(?:continue reading|read (?:more|on)|weiterlesen|lire la suite)", re.I)
_TO_A_COMMENT = re.compile(r"#\D*comment(?:s$|\D?\d)")
_PERMALINK = re.compile(r"#|(?:posts?|comments?|reply|msg|p)[-/=]?\d|/\d+/\d+$")
_OWN_PAGE = re.compile(r"review|/comments?/", re.I)


def is_article(block: Node) -> bool:
    return bool(_ARTICLE_TYPE.search(type_of(block))) or "type-post" in block.get("class").split()


class Teasers:
    def __init__(self, tree: Tree, addresses: Addresses) -> None:
        self._addresses = addresses
        self._links = Places(link for link in tree.tagged("a") if 0 < link.size < 200)
        self._subjects = {node.text for node in tree.tagged("h1")}
        self._is_title: dict[Node, bool] = {}

    def points_away(self, block: Node, is_bare: bool) -> bool:
        """A block is bare if nothing speaks for it. Then any link of a few words is its title."""
        around = [node for node in block.lineage(2) if node.tag == "a"]
        if around and self._addresses.leads_away(around[0].get("href")):
            return True
        for place, link in enumerate(self._links.within(block, 12)):
            if link not in self._is_title:
                self._is_title[link] = _looks_like_a_title(link)
            is_long = link.size > 15 and (link.size > 0.3 * block.size or (is_bare and place < 3))
            is_title = self._is_title[link] or (is_long and _is_phrase(link))
            if (is_title or (is_bare and _dates_an_article(link))) and self._leads_on(link, block):
                return True
        return False

    def _leads_on(self, link: Node, block: Node) -> bool:
        """Whether it leads to another article or thread, not to a person or to this one review."""
        href = link.get("href")
        if is_profile(href) or (COMMENT & block.words and _OWN_PAGE.search(href)):
            return False
        if link.text.removeprefix("Re: ").removeprefix("AW: ") in self._subjects:
            return False
        is_name = any(AUTHOR & node.words for node in link.wrappers(link.size + 10))
        return not is_name and self._addresses.leads_away(href)


def _looks_like_a_title(link: Node) -> bool:
    around = link.wrappers(link.size + 10)
    return bool(
        any(node.tag in HEADINGS or "title" in node.words for node in (*around, *link.children))
        or _TO_A_COMMENT.search(link.get("href")[-40:])
        or (link.size < 100 and _READ_ON.match(link.text))
    )


def _is_phrase(link: Node) -> bool:
    text = link.text
    return text.count(" ") > 1 and "//" not in text and not find_date(text)


def _dates_an_article(link: Node) -> bool:
    is_short = 5 < link.size < 40
    return is_short and not _PERMALINK.search(link.get("href")) and bool(find_date(link.text))
