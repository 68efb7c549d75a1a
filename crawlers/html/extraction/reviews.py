"""What a review has that a comment has not: a title and a rating."""

import re

from crawlers.html.extraction.bodies import schema_property
from crawlers.html.extraction.entries import Entry
from crawlers.html.extraction.nodes import Node
from crawlers.html.extraction.vocabulary import AUTHOR, any_of

_STARS = any_of("rating star stars sterne rated score")
_OUT_OF = re.compile(
    r"(\d\d?(?:[.,]\d+)?) ?(?:out of|of|von|sur|de|su|/) ?(?:5|10)\b|(\d) st", re.I
)


def rating_of(entry: Entry) -> str | None:
    for node in entry.parts:
        if "rating" in node.words and schema_property(node) == "ratingValue":
            return (node.get("content") or node.text).replace(",", ".") or None
    for node in (entry.block, *entry.parts):
        if not _STARS.isdisjoint(node.words) and node.size < 60:
            if re.fullmatch(r"\d(?:\.\d)?", stated := node.get("data-rating")):
                return stated
            labels = " ".join([*map(node.get, ("aria-label", "title", "alt")), node.text])
            if found := _OUT_OF.search(labels):
                return (found[1] or found[2]).replace(",", ".")
    return None


def title_of(entry: Entry) -> str | None:
    body = set(entry.body.nodes)
    for node in entry.parts:
        if _is_title(node) and not (entry.author and node.holds(entry.author.node)):
            texts = node.walk(lambda part: _STARS & part.words)
            title = " ".join(text.text for text in texts if text.size and not text.tag)
            if title and node not in body:
                return title
    return None


def _is_title(node: Node) -> bool:
    if not 0 < node.size < 200 or AUTHOR & node.words:
        return False
    return node.tag in ("h2", "h3", "h4", "h5") or bool({"title", "headline"} & node.words)
