"""Tells comments from the other things that come with an author and a date.

Teasers, forum indexes and "recent comments" all point to another page. Comments point to
themselves, invite a reply, or are called comments by their markup or by a heading.
"""

import re
from collections.abc import Callable
from functools import cached_property

from crawlers.extraction.addresses import Addresses
from crawlers.extraction.tree import Node, Tree
from crawlers.extraction.vocabulary import (
    ACTION,
    AUTHOR,
    COMMENT,
    COMMENTS_WORD,
    ELSEWHERE,
    PING,
    POST,
    PROFILE_ADDRESS,
    REPLY,
    SAYS,
    SIDE,
)

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_COMMENTS = re.compile(rf"\b{COMMENTS_WORD}", re.I)
_OTHER_COMMENTS = re.compile(
    r"recent|latest|related|similar|letzte|neueste|aktuelle|derniers|récents|últimos|recientes",
    re.I,
)
_READ_ON = re.compile(r"\W*(?:read more|continue reading|weiterlesen|lire la suite|leer más)", re.I)
_SAYS = re.compile(rf"(?:^|.* )(?:{SAYS})\s?(?::|…|\.\.\.)$", re.I)
_FORUM_ADDRESS = re.compile(
    r"//[^/]*(?:forum|communit|discuss|boards?\.)|/(?:forums?|foro|threads?|t|discussions?|talk)/"
    r"|(?:view|show)(?:topic|thread)|/(?:topic|questions?)/\d|[?&]topic=\d",
    re.I,
)
_FORUM_TYPE = re.compile(r"DiscussionForumPosting|QAPage")
_COMMENT_TYPE = re.compile(r"(?:Comment|Review|Answer|UserComments|DiscussionForumPosting)$")
_ARTICLE_TYPE = re.compile(r"(?:Article|BlogPosting|Product|Recipe|Event)$")
_PARTS = 300


class Judge:
    def __init__(self, tree: Tree, addresses: Addresses) -> None:
        self._tree = tree
        self._addresses = addresses

    @cached_property
    def is_forum(self) -> bool:
        types = [
            node.attrs["itemtype"] for node in self._tree.with_attrs if "itemtype" in node.attrs
        ]
        types += [node.raw for node in self._tree.tagged("script") if "ld+json" in node.get("type")]
        return bool(
            _FORUM_ADDRESS.search(self._addresses.url) or any(map(_FORUM_TYPE.search, types))
        )

    def is_elsewhere(self, blocks: list[Node]) -> bool:
        """Whether the blocks are articles, or stand for things on other pages."""
        return _most(blocks, self._is_teaser) or self._is_aside(blocks[0])

    def may_be_alone(self, block: Node) -> bool:
        """Whether it could be a page's only comment, rather than the area around that."""
        if block.tag in ("ol", "ul") or {"comments", "kommentare", "reviews"} & block.words:
            return False
        for node in _parts(block):
            is_count = node.tag in _HEADINGS and node.size < 200 and _COMMENTS.search(node.text)
            if is_count or node.tag in ("h1", "textarea") or PING & node.words:
                return False
        return True

    def evidence(self, blocks: list[Node]) -> int:
        """How many independent signs say that these are comments."""
        return (
            2 * _most(blocks, lambda block: _COMMENT_TYPE.search(_type_of(block)))
            + 2 * _most(blocks, _is_called_a_comment)
            + _most(blocks, lambda block: (POST | REPLY) & block.words and self.is_forum)
            + self.is_forum
            + any(_is_comment_area(node) for node in blocks[0].lineage(4) if node is not blocks[0])
            + bool(_COMMENTS.search(self._heading(blocks[0])))
            + _most(blocks, lambda block: any(map(ACTION.match, _labels(block))))
            + _most(blocks, lambda block: any(map(_SAYS.match, _labels(block))))
            + _most(blocks, self._links_to_itself)
        )

    def _is_teaser(self, block: Node) -> bool:
        if _ARTICLE_TYPE.search(_type_of(block)) or "type-post" in block.get("class").split():
            return True
        for link in _parts(block):
            if link.tag != "a" or not link.size or link.size > 200:
                continue
            href, around = link.get("href"), link.wrappers(link.size + 10)
            is_title = any(node.tag in _HEADINGS or "title" in node.words for node in around)
            is_title |= any(node.tag in _HEADINGS for node in link.subtree())
            is_person = PROFILE_ADDRESS.search(href) or any(AUTHOR & node.words for node in around)
            is_excerpt = re.search(r"#\D*comment\D?\d", href) or _READ_ON.match(link.text)
            is_most = link.size > 15 and link.size > 0.3 * block.size and "//" not in link.text
            is_own = re.search(r"review|/comments?/|/posts?/\d|[?&]p=\d+#", href)
            if (
                (is_title or is_excerpt or is_most)
                and not (is_person or is_own)
                and self._addresses.leads_away(href)
            ):
                return True
        return any(
            node.tag == "a" and self._addresses.leads_away(node.get("href"))
            for node in block.lineage(2)
        )

    def _is_aside(self, block: Node) -> bool:
        for node in block.lineage(4):
            if node.size < 0.5 * self._tree.root.size and ELSEWHERE & node.words:
                return True
        heading = self._heading(block)
        if _OTHER_COMMENTS.search(heading) and not re.search(r"\d|review", heading, re.I):
            return any(node.tag == "aside" or SIDE & node.words for node in block.lineage(5))
        return False

    def _heading(self, block: Node) -> str:
        """The last heading before the list, or a short line that serves as one."""
        texts = 0
        for node in reversed(block.nodes[max(0, block.index - 400) : block.index]):
            if node.tag in _HEADINGS and 0 < node.size < 200:
                return node.text
            if node.size and not node.tag:
                texts += 1
                is_link = any(each.tag == "a" for each in node.lineage(2))
                if texts < 4 and node.size < 30 and not is_link and _COMMENTS.search(node.raw):
                    return node.text
        return ""

    def _links_to_itself(self, block: Node) -> bool:
        fragments = (node.get("href").partition("#")[2] for node in _parts(block))
        targets = (self._tree.targets.get(name) for name in fragments if name[-1:].isdigit())
        return any(
            target and (block.holds(target) or target in block.lineage(2)) for target in targets
        )


def _most(blocks: list[Node], is_so: Callable[[Node], object]) -> bool:
    sample = blocks[:: max(1, len(blocks) // 5)]
    return 2 * sum(bool(is_so(block)) for block in sample) > len(sample)


def _parts(block: Node) -> list[Node]:
    """A long block's two ends."""
    if block.end - block.index <= 2 * _PARTS:
        return block.subtree()
    return (
        block.nodes[block.index : block.index + _PARTS]
        + block.nodes[block.end - _PARTS : block.end]
    )


def _labels(block: Node) -> list[str]:
    return [node.text for node in _parts(block) if not node.tag and 2 < node.size < 40]


def _type_of(node: Node) -> str:
    return node.get("itemtype") or node.get("typeof")


def _is_called_a_comment(block: Node) -> bool:
    inner = [
        node for node in _parts(block)[:40] if COMMENT & node.words and node.size > node.link_size
    ]
    return bool(COMMENT & block.words) or len(inner) > 1


def _is_comment_area(node: Node) -> bool:
    return node.tag not in ("body", "html", "article", "main") and bool(COMMENT & node.words)
