"""Tells comments from the other things that come with an author and a date.

TeaserDetector, forum indexes and "recent comments" all point to another page. Comments point to
themselves, invite a reply, or are called comments by their markup or by a heading.
"""

import re
from functools import cached_property

from crawlers.html.extraction.date_text import find_date
from crawlers.html.extraction.groups import says_labels
from crawlers.html.extraction.nodes import HEADINGS, Node, NodeIndex, most, type_of
from crawlers.html.extraction.tree import Tree
from crawlers.html.extraction.urls import PageUrls
from crawlers.html.extraction.vocabulary import (
    ACTION,
    AUTHOR,
    COMMENT,
    COMMENTS_WORD,
    OTHER_PAGES,
    PING,
    POST,
    REPLY,
    SIDE,
    is_profile,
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
_ARTICLE_TYPE = re.compile(r"(?:Article|BlogPosting|Product|Recipe|Event)$")
_READ_ON = re.compile(r"\W*(?:continue reading|read (?:more|on)|weiterlesen|lire la suite)", re.I)
_TO_A_COMMENT = re.compile(r"#\D*comment(?:s$|\D?\d)")
_PERMALINK = re.compile(r"#|(?:posts?|comments?|reply|msg|p)[-/=]?\d|/\d+/\d+$")
_OWN_PAGE = re.compile(r"review|/comments?/", re.I)


class BlockScorer:
    def __init__(self, tree: Tree, urls: PageUrls) -> None:
        self._tree = tree
        self._urls = urls
        labels = [text for text in tree.texts if 1 < text.size < 32]
        self._actions = NodeIndex(text for text in labels if ACTION.match(text.raw))
        self._says = NodeIndex(says_labels(tree))
        links = tree.tagged("a")
        self._permalinks = NodeIndex(
            link for link in links if "#" in link.attrs.get("href", "") and self._target(link)
        )
        self._named = NodeIndex(n for n in tree.named if not COMMENT.isdisjoint(n.words))
        headings = [node for node in tree.tagged(*HEADINGS) if 0 < node.size < 200]
        self._headings = NodeIndex(headings)
        self._around_comments = NodeIndex(
            tree.tagged("h1", "textarea") + list(filter(_announces_comments, headings))
        )
        self._title = " ".join(word for node in tree.tagged("title") for word in node.raw.split())
        self._teasers = TeaserDetector(tree, urls)

    @cached_property
    def is_forum(self) -> bool:
        boxes = self._tree.tagged("html", "body", "main", "div", "article", "section")
        types = [node.attrs["itemtype"] for node in boxes if "itemtype" in node.attrs]
        types += [node.raw for node in self._tree.tagged("script") if "ld+json" in node.get("type")]
        if any(map(_FORUM_TYPE.search, types)):
            return True
        # A page with WordPress's form is an article, whatever its address says.
        is_blog = "commentform" in self._tree.targets
        metas = self._tree.tagged("meta")
        generators = (meta.get("content") for meta in metas if meta.get("name") == "generator")
        is_called_so = _FORUM_NAME.search(" ".join([self._title[-40:], *generators]))
        return bool(is_called_so or _FORUM_ADDRESS.search(self._urls.url)) and not is_blog

    def are_teasers(self, blocks: list[Node]) -> bool:
        """Returns whether the blocks are articles, or stand for things on other pages."""
        if most(blocks, is_article) or self._is_aside(blocks[0]):
            return True
        invites_replies = most(blocks, self._actions.within)
        is_here = most(blocks, self._links_to_itself)
        if invites_replies and is_here:
            return False
        is_bare = not (invites_replies or is_here or COMMENT & blocks[0].words)
        return most(blocks, lambda block: self._teasers.is_teaser(block, is_bare))

    def _is_aside(self, block: Node) -> bool:
        for node in block.ancestry(4):
            if OTHER_PAGES & node.words and node.size < 0.5 * self._tree.root.size:
                return True
        heading = self._headings.before(block)
        if heading and self._follows_heading(block) and _OTHER_COMMENTS.search(heading.text):
            is_beside = any(node.tag == "aside" or SIDE & node.words for node in block.ancestry(5))
            is_content = self._actions.within(block) or "review" in heading.text.lower()
            return is_beside or not is_content
        return False

    def may_be_alone(self, block: Node) -> bool:
        """Returns whether it could be a page's only comment, rather than the area around that."""
        is_area = block.tag not in ("li", "dl") and _AREAS & block.words
        if is_area or block.tag in ("ol", "ul") or self._around_comments.within(block):
            return False
        is_likely = self.is_forum or self._named.within(block) or self._actions.within(block)
        if not (is_likely or self._says.within(block) or self._has_heading(block)):
            return False
        title = self._headings.within(block)
        if title and not self.is_forum and len(title[0].text) > 12 and title[0].text in self._title:
            return False
        return all(PING.isdisjoint(child.words) for child in block.children)

    def score(self, blocks: list[Node]) -> int:
        """Adds up the evidence that these blocks are comments."""
        first = blocks[0]
        return (
            2 * bool(_COMMENT_TYPE.search(type_of(blocks[-1])))
            + 2 * most(blocks, self._is_called_a_comment)
            + self.is_forum * (1 + _are_called_posts(blocks))
            + any(map(_is_comment_area, first.ancestry(4)[1:]))
            + self._has_heading(first) * (1 + self._follows_heading(first))
            + most(blocks, self._actions.within)
            + most(blocks, self._says.within)
            + most(blocks, self._links_to_itself)
        )

    def _is_called_a_comment(self, block: Node) -> bool:
        named = self._named.within(block, 5)
        return block in named or sum(node.size > node.link_size for node in named) > 1

    def _has_heading(self, block: Node) -> bool:
        """Returns whether the last heading, or a short line just above, speaks of comments."""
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
        return any(block.contains(target) or target in block.ancestry(2) for target in targets)


def _announces_comments(heading: Node) -> bool:
    """Accepts "3 thoughts on Bike lanes", but not a subject like "My review of the plan"."""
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


def is_article(block: Node) -> bool:
    return bool(_ARTICLE_TYPE.search(type_of(block))) or "type-post" in block.get("class").split()


class TeaserDetector:
    def __init__(self, tree: Tree, urls: PageUrls) -> None:
        self._urls = urls
        self._links = NodeIndex(link for link in tree.tagged("a") if 0 < link.size < 200)
        self._subjects = {node.text for node in tree.tagged("h1")}
        self._is_title: dict[Node, bool] = {}

    def is_teaser(self, block: Node, is_bare: bool) -> bool:
        """A block is bare if it has no sign of a comment. Any link of a few words is its title."""
        around = [node for node in block.ancestry(2) if node.tag == "a"]
        if around and self._urls.leads_away(around[0].get("href")):
            return True
        for place, link in enumerate(self._links.within(block, 12)):
            if link not in self._is_title:
                self._is_title[link] = _looks_like_a_title(link)
            is_long = link.size > 15 and (link.size > 0.3 * block.size or (is_bare and place < 3))
            is_title = self._is_title[link] or (is_long and _is_phrase(link))
            if (is_title or (is_bare and _dates_an_article(link))) and self._leads_to_another(
                link, block
            ):
                return True
        return False

    def _leads_to_another(self, link: Node, block: Node) -> bool:
        """Returns whether it leads to another article or thread, not a person or this review."""
        href = link.get("href")
        if is_profile(href) or (COMMENT & block.words and _OWN_PAGE.search(href)):
            return False
        if link.text.removeprefix("Re: ").removeprefix("AW: ") in self._subjects:
            return False
        is_name = any(AUTHOR & node.words for node in link.wrappers(link.size + 10))
        return not is_name and self._urls.leads_away(href)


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
