"""Finds the author of each block."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from crawlers.html.extraction.dates import DateNode
from crawlers.html.extraction.nodes import INLINE, Node, sample_of
from crawlers.html.extraction.template import Template
from crawlers.html.extraction.vocabulary import ACTION, AUTHOR, BUTTON, NOT_A_NAME, SAYS, is_profile

_BY = r"(?:\w+ )?(?:by|von|par|por|door|przez)"
_PREFIX = re.compile(rf"^[^\w@(\[]*(?:(?:{_BY}|from|author|autor|name)(?::? |:|$))?", re.I)
# This does not match a "said" in the middle of a sentence.
_SAYS_PATTERN = rf"(?:^| )(?:{SAYS})(?= ?(?:$|[:….,(\d]|(?:on|am|at|le|el|op|um)\b))"
_SUFFIX = re.compile(
    rf"(?:{_SAYS_PATTERN}.*| \((?:not verified|nicht überprüft|non vérifié)\)"
    r"|(?:^|[ ,]+)(?:on|am|vom|at|le|el|op|il)|[\s:,|/·•»«@(–—…-])$",
    re.I,
)
_SAYS = re.compile(_SAYS_PATTERN, re.I)
_ENDS_WITH_BY = re.compile(rf"\W*{_BY}:?$", re.I)
_NO_NAME = re.compile(
    r"[\W\d]*$|(?:um |at )?\d\d?[:.h]\d\d|\(.*\)$|(?:re|aw):|https?:|@|[\d.,]+k? \w+|.*: ."
    r"|(?:posted|post|on|am|in|posts|joined|messages|beiträge|location|online|offline|member"
    r"|username|author|op|thread starter)\W*$",
    re.I,
)
_EMPHASIS = frozenset({"b", "strong", "h2", "h3", "h4", "h5", "h6", "dt"})
_CANDIDATES = 25
_SURE_SCORE = 5


class Author(NamedTuple):
    name: str
    node: Node
    # This is true if the markup calls it a name, and false if it only stands where one would.
    is_marked: bool


def bare_name(line: str) -> str:
    """Returns the name in "Posted by Ann on" or "Ann says:"."""
    name, previous = _PREFIX.sub("", line.strip()), ""
    while name != previous:
        name, previous = _SUFFIX.sub("", name), name
    return name


def choose_authors(template: Template, dates: dict[Node, DateNode]) -> list[Author | None]:
    """Learns from a sample where the template puts names, and searches other blocks if need be."""
    blocks, slots = template.blocks, template.slot
    sample = sample_of(blocks, 3)
    found = {block: _candidates(block, template, dates) for block in sample}
    votes: defaultdict[int, float] = defaultdict(float)
    for candidates in found.values():
        for score, author in candidates:
            votes[slots[author.node]] += score / len(sample)

    def best(candidates: list[tuple[float, Author]]) -> Author | None:
        scores = {author: score + votes[slots[author.node]] for score, author in candidates}
        return max(scores, key=scores.__getitem__) if scores and max(scores.values()) > 1 else None

    chosen = {block: best(candidates) for block, candidates in found.items()}
    usual = {slots[author.node]: author.is_marked for author in chosen.values() if author}
    for block in blocks:
        if block not in chosen:
            texts = [node for node in template.parts[block] if slots[node] in usual]
            if len(texts) == 1 and texts[0].size <= 100 and (name := _name_in(texts[0], dates)):
                chosen[block] = Author(name, texts[0], usual[slots[texts[0]]])
            else:
                chosen[block] = best(_candidates(block, template, dates))
    return [chosen[block] for block in blocks]


def _candidates(
    block: Node, template: Template, dates: dict[Node, DateNode]
) -> list[tuple[float, Author]]:
    texts = [node for node in template.unquoted(block) if not node.tag]
    if len(texts) > 2 * _CANDIDATES:
        texts = texts[:_CANDIDATES] + texts[-_CANDIDATES:]
    candidates: list[tuple[float, Author]] = []
    for place, node in enumerate(texts):
        if node.size > 100 or not (name := _name_in(node, dates)):
            continue
        before = texts[place - 1].text if place and texts[place - 1].size < 30 else ""
        after = texts[place + 1].raw[:200].strip() if place + 1 < len(texts) else ""
        markup = _markup_score(node, block) + 3 * bool(
            _SAYS.search(node.text) or _SAYS.match(after)
        )
        markup += 2 * bool(_ENDS_WITH_BY.match(before) or re.match(rf"{_BY} ", node.text, re.I))
        around = [each for each in node.wrappers(node.size + 12) if each.depth > block.depth]
        line = next((each for each in node.ancestry(5) if each.tag not in INLINE), node)
        score = (
            markup
            + any(each.tag == "a" for each in around)
            + any(each.tag in _EMPHASIS for each in around)
            + 1.5 / (1 + len(candidates))
            + (node in dates or any(each in dates for each in texts[place + 1 : place + 3]))
            - 2.5 * template.is_fixed(node)
            - 0.7 * max(0, name.count(" ") - 2)
            - 2 * (line.size > 120 and line.tag == "p")
            - 2 * (name[-1] in "!?" or len(name) == 1)
        )
        candidates.append((score, Author(name, node, markup >= 2)))
        if score > _SURE_SCORE:
            break
    return candidates


def _name_in(node: Node, dates: dict[Node, DateNode]) -> str | None:
    line = node.text
    if (date := dates.get(node)) and date.shown:
        sides = line[: date.shown.start], line[date.shown.start + len(date.shown.text) :]
        line = sides[0] if re.search(r"[^\W\d]{2}", bare_name(sides[0])) else sides[1]
        if re.fullmatch(r"\W*\w{2,3}\W*|.*(?:day|tag)\W*", line):
            return None
    elif any(each in dates for each in node.ancestry(2)):
        return None
    return _as_name(line)


@lru_cache(5_000)
def _as_name(line: str) -> str | None:
    name = bare_name(line)
    is_other = _NO_NAME.match(name) or BUTTON.fullmatch(name) or ACTION.match(name)
    return None if is_other or len(name) > 60 or name.count(" ") > 6 else name


def _markup_score(text: Node, block: Node) -> float:
    """Scores how plainly the elements around a text call it a name. The nearest counts most."""
    markup = 0.0
    for distance, node in enumerate(text.ancestry(5)):
        if node is block or node.size > text.size + 80:
            break
        if node.words & NOT_A_NAME and not markup:
            return -2
        if node.tag == "cite" or node.words & AUTHOR:
            markup = max(markup, 4 - 0.4 * distance - (node.size > text.size + 12))
        if node.tag == "a" and (
            is_profile(node.get("href")) or re.search("author|ugc", node.get("rel"))
        ):
            markup = max(markup, 3)
    return markup
