"""Tells comments from the other things that come with an author and a date.

Teasers, forum indexes and "recent comments" all point to another page. Comments point to
themselves, invite a reply, or are called comments by their markup or by a heading.
"""

import re
from collections.abc import Callable
from functools import cached_property

from crawlers.extraction.addresses import Addresses
from crawlers.extraction.nodes import HEADINGS, Node, Places
from crawlers.extraction.tree import Tree
from crawlers.extraction.vocabulary import (
    ACTION,
    AUTHOR,
    COMMENT,
    COMMENTS_WORD,
    ELSEWHERE,
    PING,
    POST,
    REPLY,
    SAYS,
    SIDE,
    is_profile,
)

_COMMENTS = re.compile(rf"\b{COMMENTS_WORD}")
_OTHER_COMMENTS = re.compile(
    r"recent|latest|related|similar|letzte|neueste|aktuelle|derniers|récents|últimos|recientes",
    re.I,
)
_READ_ON = re.compile(r"\W*(?:continue reading|read (?:more|on)|weiterlesen|lire la suite)", re.I)
_SAYS = re.compile(rf"\b(?:{SAYS})\s?(?::|…|\.\.\.)\s*$", re.I)
_FORUM_ADDRESS = re.compile(
    r"//[^/]*(?:forum|communit|discuss|boards?\.)|/(?:forums?|foro|threads?|t|discussions?|talk)/"
    r"|(?:view|show)(?:topic|thread)|/(?:topic|questions?)/\d|[?&]topic=\d",
    re.I,
)
_FORUM_TYPE = re.compile(r"DiscussionForumPosting|QAPage|schema.org/Question")
_COMMENT_TYPE = re.compile(r"(?:Comment|Review|Answer|UserComments|DiscussionForumPosting)$")
_ARTICLE_TYPE = re.compile(r"(?:Article|BlogPosting|Product|Recipe|Event)$")
_TO_A_COMMENT = re.compile(r"#\D*comment\D?\d")
_OWN_PAGE = re.compile(r"review|/comments?/|/posts/\d+/?$|[?&]p=\d+#")
_AREAS = frozenset({"comments", "kommentare", "reviews"})


class Judge:
    def __init__(self, tree: Tree, addresses: Addresses) -> None:
        self._tree = tree
        self._addresses = addresses
        labels = [text for text in tree.texts if 1 < text.size < 40]
        self._actions = Places(text for text in labels if ACTION.match(text.raw))
        self._says = Places(
            text for text in labels if text.raw.rstrip()[-1] in ":.…" and _SAYS.search(text.raw)
        )
        links = tree.tagged("a")
        self._links = Places(link for link in links if 0 < link.size < 200)
        self._permalinks = Places(
            link for link in links if "#" in link.attrs.get("href", "") and self._target(link)
        )
        self._named = Places(n for n in tree.named if not COMMENT.isdisjoint(n.words))
        headings = [node for node in tree.tagged(*HEADINGS) if 0 < node.size < 200]
        self._headings = Places(headings)
        self._around_comments = Places(
            tree.tagged("h1", "textarea")
            + [n for n in headings if _COMMENTS.search(n.text.lower())]
        )
        self._is_title: dict[Node, bool] = {}

    @cached_property
    def is_forum(self) -> bool:
        boxes = self._tree.tagged("html", "body", "main", "div", "article", "section")
        types = [node.attrs["itemtype"] for node in boxes if "itemtype" in node.attrs]
        types += [node.raw for node in self._tree.tagged("script") if "ld+json" in node.get("type")]
        if any(map(_FORUM_TYPE.search, types)):
            return True
        # WordPress's form: this is an article, whatever its address says.
        is_blog = "commentform" in self._tree.targets
        return bool(_FORUM_ADDRESS.search(self._addresses.url)) and not is_blog

    def is_elsewhere(self, blocks: list[Node]) -> bool:
        """Whether the blocks are articles, or stand for things on other pages."""
        return _most(blocks, self._is_teaser) or self._is_aside(blocks[0])

    def may_be_alone(self, block: Node) -> bool:
        """Whether it could be a page's only comment, rather than the area around that."""
        if block.tag in ("ol", "ul") or _AREAS & block.words or self._around_comments.within(block):
            return False
        is_likely = self.is_forum or self._named.within(block) or self._actions.within(block)
        if not (is_likely or self._says.within(block) or self._has_heading(block)):
            return False
        return all(PING.isdisjoint(child.words) for child in block.children)

    def evidence(self, blocks: list[Node]) -> int:
        """The weight of the signs that these are comments."""
        first = blocks[0]
        return (
            2 * bool(_COMMENT_TYPE.search(_type_of(blocks[-1])))
            + 2 * _most(blocks, self._is_called_a_comment)
            + self.is_forum * (1 + bool(first.words & POST or first.words & REPLY))
            + any(map(_is_comment_area, first.lineage(4)[1:]))
            + self._has_heading(first)
            + _most(blocks, self._actions.within)
            + _most(blocks, self._says.within)
            + _most(blocks, self._links_to_itself)
        )

    def _is_called_a_comment(self, block: Node) -> bool:
        named = self._named.within(block, 5)
        return block in named or sum(node.size > node.link_size for node in named) > 1

    def _is_teaser(self, block: Node) -> bool:
        if _ARTICLE_TYPE.search(_type_of(block)) or "type-post" in block.get("class").split():
            return True
        around = [node for node in block.lineage(2) if node.tag == "a"]
        if around and self._addresses.leads_away(around[0].get("href")):
            return True
        for link in self._links.within(block, 12):
            if link not in self._is_title:
                self._is_title[link] = _looks_like_a_title(link) and self._leads_on(link)
            is_most = link.size > max(15, 0.3 * block.size) and "//" not in link.text
            if self._is_title[link] or (is_most and self._leads_on(link)):
                return True
        return False

    def _leads_on(self, link: Node) -> bool:
        """Whether it leads to another article or thread, not to a person or to one comment."""
        href = link.get("href")
        if is_profile(href) or _OWN_PAGE.search(href):
            return False
        is_name = any(AUTHOR & node.words for node in link.wrappers(link.size + 10))
        return not is_name and self._addresses.leads_away(href)

    def _is_aside(self, block: Node) -> bool:
        for node in block.lineage(4):
            if ELSEWHERE & node.words and node.size < 0.5 * self._tree.root.size:
                return True
        heading = self._headings.before(block)
        if heading and _OTHER_COMMENTS.search(heading.text) and block.index - heading.end < 15:
            return not re.search(r"\d|review", heading.text, re.I) and (
                any(node.tag == "aside" or SIDE & node.words for node in block.lineage(5))
                or not self._actions.within(block)
            )
        return False

    def _has_heading(self, block: Node) -> bool:
        """Whether the last heading, or a short line just above, speaks of comments."""
        heading = self._headings.before(block)
        if heading and block.index - heading.end < 250 and self._around_comments.within(heading):
            return heading.tag != "h1"
        lines = (n for n in block.nodes[max(0, block.index - 8) : block.index] if not n.tag)
        return any(
            line.size < 30
            and _COMMENTS.search(line.raw.lower())
            and line.parent
            and not line.parent.link_size
            for line in lines
        )

    def _target(self, link: Node) -> Node | None:
        href = link.get("href")
        return self._tree.targets.get(href.partition("#")[2]) if href[-1].isdigit() else None

    def _links_to_itself(self, block: Node) -> bool:
        targets = filter(None, map(self._target, self._permalinks.within(block, 4)))
        return any(block.holds(target) or target in block.lineage(2) for target in targets)


def _most(blocks: list[Node], is_so: Callable[[Node], object]) -> bool:
    sample = blocks[:: max(1, len(blocks) // 5)]
    return 2 * len(list(filter(is_so, sample))) > len(sample)


def _looks_like_a_title(link: Node) -> bool:
    around = link.wrappers(link.size + 10)
    return bool(
        any(node.tag in HEADINGS or "title" in node.words for node in (*around, *link.children))
        or _TO_A_COMMENT.search(link.get("href"))
        or (link.size < 100 and _READ_ON.match(link.text))
    )


def _type_of(node: Node) -> str:
    return node.get("itemtype") or node.get("typeof")


def _is_comment_area(node: Node) -> bool:
    return node.tag not in ("body", "html", "article", "main") and bool(COMMENT & node.words)
