"""Writes a body as clean HTML, with its structure, links and quotes but no styling."""

from collections.abc import Callable
from html import escape

from crawlers.html.extraction.bodies import Body
from crawlers.html.extraction.nodes import INLINE, Node
from crawlers.html.extraction.template import is_quote
from crawlers.html.extraction.vocabulary import word_set

_KEPT = word_set("p pre code ul ol li b strong i em s del q sub sup h1 h2 h3 h4 h5 h6")
_QUOTE_LABELS = word_set("quote: zitat: citation: cita:")


def to_html(body: Body, absolute: Callable[[str], str | None]) -> str:
    pieces = ["<div>"]
    # Each open element has the index at which it ends, and its closing tag.
    unclosed: list[tuple[int, str]] = []
    quote_end = 0
    for node in body.nodes:
        while unclosed and unclosed[-1][0] <= node.index:
            pieces.append(unclosed.pop()[1])
        if not node.tag:
            pieces.append(escape(node.raw, quote=False))
        elif node.tag in ("br", "hr"):
            pieces.append("<br>")
        elif node.tag == "img":
            pieces.append(escape(_emoji(node)))
        elif node.tag == "a" and (address := absolute(node.get("href"))):
            pieces.append(f'<a href="{escape(address)}">')
            unclosed.append((node.end, "</a>"))
        elif tag := _plain_tag(node, is_in_quote=node.index < quote_end):
            quote_end = max(quote_end, node.end if tag == "blockquote" else 0)
            pieces.append(f"<{tag}>")
            unclosed.append((node.end, f"</{tag}>"))
    pieces += [closing for _, closing in reversed(unclosed)]
    return f"<div>{''.join(pieces[1:]).strip()}</div>"


def _plain_tag(node: Node, is_in_quote: bool) -> str | None:
    if is_quote(node) or _is_labelled_quote(node):
        return "blockquote" if node.tag == "blockquote" or not is_in_quote else "div"
    if node.tag in _KEPT:
        return node.tag
    return None if node.tag in INLINE else "div"


def _is_labelled_quote(node: Node) -> bool:
    """Older forums draw a quote as a table or box that opens with "Quote:"."""
    if node.tag not in ("div", "table"):
        return False
    first = next((child for child in node.children if child.size), None)
    return bool(first and first.size < min(12, node.size) and first.text.lower() in _QUOTE_LABELS)


def _emoji(image: Node) -> str:
    alt = image.get("alt")
    return alt if 0 < len(alt) < 9 and not any(map(str.isalnum, alt)) else ""
