"""Tells comments from the other things that come with an author and a date.

Teasers, forum indexes and "recent comments" all point to another page. Comments point to
themselves, invite a reply, or are called comments by their markup or by a heading.
"""

import re
from functools import cached_property

from crawlers.html.extraction.addresses import Addresses
from crawlers.html.extraction.landmarks import sayings
from crawlers.html.extraction.nodes import HEADINGS, Node, Places, most, type_of
from crawlers.html.extraction.teasers import Teasers, is_article
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.vocabulary import (
    ACTION,
    COMMENT,
    COMMENTS_WORD,
    ELSEWHERE,
    PING,
    POST,
    REPLY,
    SIDE,
)

_COMMENTS = re.compile(rf"\b{COMMENTS_WORD}")
_OTHER_COMMENTS = re.compile(
    r"recent|latest|related|similar|letzte|neueste|aktuelle|derniers|récents|últimos|recientes",
    re.I,
)
_FORUM_ADDRESS = re.compile(
    r"//[^/]*(?:forum|communit|discuss|boards?\.)|/(?:forums?|foro|threads?|t|discussions?|talk)/"
    r"|(?:view|show)(?:topic|thread)|/(?:topic|thread)\.\w+\?|/(?:topic|questions?)/\d|[?&]topic=\d",
    re.I,
)
_FORUM_NAME = re.compile(r"[Ff]orums?$|vBulletin|Discourse|phpBB|MyBB|Simple Machines")
_FORUM_TYPE = re.compile(r"DiscussionForumPosting|QAPage|schema.org/Question")
_COMMENT_TYPE = re.compile(r"(?:Comment|Review|Answer|UserComments|DiscussionForumPosting)$")
_AREAS = frozenset({"comments", "kommentare", "reviews"})


class Judge:
    def __init__(self, tree: Tree, addresses: Addresses) -> None:
        self._tree = tree
        self._addresses = addresses
        labels = [text for text in tree.texts if 1 < text.size < 32]
        self._actions = Places(text for text in labels if ACTION.match(text.raw))
        self._says = Places(sayings(tree))
        links = tree.tagged("a")
        self._permalinks = Places(
            link for link in links if "#" in link.attrs.get("href", "") and self._target(link)
        )
        self._named = Places(n for n in tree.named if not COMMENT.isdisjoint(n.words))
        headings = [node for node in tree.tagged(*HEADINGS) if 0 < node.size < 200]
        self._headings = Places(headings)
        self._around_comments = Places(
            tree.tagged("h1", "textarea") + list(filter(_announces_comments, headings))
        )
        self._title = " ".join(word for node in tree.tagged("title") for word in node.raw.split())
        self._teasers = Teasers(tree, addresses)

    @cached_property
    def is_forum(self) -> bool:
        boxes = self._tree.tagged("html", "body", "main", "div", "article", "section")
        types = [node.attrs["itemtype"] for node in boxes if "itemtype" in node.attrs]
        types += [node.raw for node in self._tree.tagged("script") if "ld+json" in node.get("type")]
        if any(map(_FORUM_TYPE.search, types)):
            return True
        # WordPress's form: this is an article, whatever its address says.
        is_blog = "commentform" in self._tree.targets
        makers = (
            m.get("content") for m in self._tree.tagged("meta") if m.get("name") == "generator"
        )
        is_called_so = _FORUM_NAME.search(" ".join([self._title[-40:], *makers]))
        return bool(is_called_so or _FORUM_ADDRESS.search(self._addresses.url)) and not is_blog

    def is_elsewhere(self, blocks: list[Node]) -> bool:
        """Whether the blocks are articles, or stand for things on other pages."""
        if most(blocks, is_article) or self._is_aside(blocks[0]):
            return True
        invites_replies = most(blocks, self._actions.within)
        is_here = most(blocks, self._links_to_itself)
        if invites_replies and is_here:
            return False
        is_bare = not (invites_replies or is_here or COMMENT & blocks[0].words)
        return most(blocks, lambda block: self._teasers.points_away(block, is_bare))

    def _is_aside(self, block: Node) -> bool:
        for node in block.lineage(4):
            if ELSEWHERE & node.words and node.size < 0.5 * self._tree.root.size:
                return True
        heading = self._headings.before(block)
        if heading and self._follows_heading(block) and _OTHER_COMMENTS.search(heading.text):
            is_beside = any(node.tag == "aside" or SIDE & node.words for node in block.lineage(5))
            return is_beside or not (
                self._actions.within(block) or "review" in heading.text.lower()
            )
        return False

    def may_be_alone(self, block: Node) -> bool:
        """Whether it could be a page's only comment, rather than the area around that."""
        is_area = block.tag in ("ol", "ul") or (
            block.tag not in ("li", "dl") and _AREAS & block.words
        )
        if is_area or self._around_comments.within(block):
            return False
        is_likely = self.is_forum or self._named.within(block) or self._actions.within(block)
        if not (is_likely or self._says.within(block) or self._has_heading(block)):
            return False
        title = self._headings.within(block)
        if title and not self.is_forum and len(title[0].text) > 12 and title[0].text in self._title:
            return False
        return all(PING.isdisjoint(child.words) for child in block.children)

    def evidence(self, blocks: list[Node]) -> int:
        """The weight of the signs that these are comments."""
        first = blocks[0]
        return (
            2 * bool(_COMMENT_TYPE.search(type_of(blocks[-1])))
            + 2 * most(blocks, self._is_called_a_comment)
            + self.is_forum * (1 + _are_called_posts(blocks))
            + any(map(_is_comment_area, first.lineage(4)[1:]))
            + self._has_heading(first) * (1 + self._follows_heading(first))
            + most(blocks, self._actions.within)
            + most(blocks, self._says.within)
            + most(blocks, self._links_to_itself)
        )

    def _is_called_a_comment(self, block: Node) -> bool:
        named = self._named.within(block, 5)
        return block in named or sum(node.size > node.link_size for node in named) > 1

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

    def _follows_heading(self, block: Node) -> bool:
        heading = self._headings.before(block)
        return bool(heading and block.index - heading.end < 8)

    def _target(self, link: Node) -> Node | None:
        href = link.get("href")
        return self._tree.targets.get(href.partition("#")[2]) if href[-1].isdigit() else None

    def _links_to_itself(self, block: Node) -> bool:
        targets = filter(None, map(self._target, self._permalinks.within(block, 4)))
        return any(block.holds(target) or target in block.lineage(2) for target in targets)


def _announces_comments(heading: Node) -> bool:
    """As "3 thoughts on Bike lanes" does, and a post's subject "My review of the plan" does not."""
    text = heading.text.lower()
    found = _COMMENTS.search(text, 0, 50)
    if not found:
        return False
    return len(text) < 30 or (not heading.link_size and text[: found.start()].count(" ") < 3)


def _are_called_posts(blocks: list[Node]) -> bool:
    first = blocks[0]
    parts = first.children[:3] if len(blocks) > 1 else []
    return bool(first.words & REPLY) or any(POST & node.words for node in (first, *parts))


def _is_comment_area(node: Node) -> bool:
    return node.tag not in ("body", "html", "article", "main") and bool(COMMENT & node.words)
