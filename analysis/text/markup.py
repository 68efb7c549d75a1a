"""HTML and Markdown to plain text, with quoted passages set apart.

No source says reliably which of the two it holds, and most comments are neither. So a text is
parsed only if it shows a sign of markup, and what is merely punctuation is shielded first.
"""

import html
import re
from typing import NamedTuple

import pyromark
from selectolax.lexbor import LexborHTMLParser

from analysis.text.normalise import normalise

# Parsing costs the square of the nesting. Past this, tags are dropped unread.
MAX_TAGS = 10_000

_BLOCKS = "p|div|blockquote|aside|article|section|ul|ol|li|dd|dt|pre|h[1-6]|table|tr|hr|details"
_INLINE = (
    "a|b|i|u|s|q|em|strong|span|code|br|img|sub|sup|del|ins|strike|small|font|abbr|cite|kbd|mark"
    "|td|th|tbody|thead|summary|script|style|iframe"
)
_TAG = rf"/?(?:{_BLOCKS}|{_INLINE})(?:\s[^<>]*)?/?>"

_ANY_MARK = re.compile(r"[*`_~\]\\<>#&]")
_HTML_DOCUMENT = re.compile(rf"\s*<(?:{_BLOCKS})[\s>]", re.I)
# An opening tag alone is no evidence: "use the <b> tag".
_HTML_SIGN = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<(?:br|hr|p)\s*/?>|<img\s", re.I)
_MARKDOWN_SIGN = re.compile(r"[*`]|__|~~|\]\(|\\[_#\[-]|<http|^ {0,3}(?:>|#+ )|(?<!\S)_\w", re.M)
_CODE = r"^```(?s:.*?)(?:^```|\Z)|`[^`\n]+`|^(?: {4}|\t).*"
_LOOKS_LIKE_MARKDOWN = (
    r"(?<=[^\W_])\*(?=[^\W_])"  # Leser*innen, 2*3
    r"|(?<=\w)\*{2,}(?=\w)"  # f**k
    r"|^>(?=[\d=:;.<_])"  # >50%, >:(
    r"|^[-+](?= )|(?:(?<=^\d)|(?<=^\d\d)|(?<=^\d{3})|(?<=^\d{4}))[.)](?= )"  # "1. Mai" keeps its 1
    r"|(?<=\]):"  # A footnote is no link definition.
)
_SHIELDS = {
    has_html: re.compile(rf"({_CODE})|{_LOOKS_LIKE_MARKDOWN}|<(?!https?://{tag})", re.M | re.I)
    for has_html, tag in {True: f"|{_TAG}", False: ""}.items()
}
_ESCAPED_QUOTE_MARK = re.compile(r"^&gt;", re.M)
# html.unescape alone would also read the "&copy" in "?a=1&copy=2".
_ENTITY = re.compile(r"&#?\w{1,32};")
_LINE_BREAKING = _BLOCKS.replace("h[1-6]", "h1|h2|h3|h4|h5|h6").replace("|", ",") + ",br"


class PlainText(NamedTuple):
    text: str
    quoted: str = ""
    link_targets: tuple[str, ...] = ()


def to_plain_text(published: str) -> PlainText:
    if _HTML_DOCUMENT.match(published):
        return _from_html(published if "<pre" in published else " ".join(published.split()))
    if not _ANY_MARK.search(published):
        return PlainText(published)
    published = _ESCAPED_QUOTE_MARK.sub(">", published) if "&gt;" in published else published
    has_html = "<" in published and _HTML_SIGN.search(published) is not None
    if not has_html and not _MARKDOWN_SIGN.search(published):
        return PlainText(_ENTITY.sub(lambda entity: html.unescape(entity[0]), published))
    shielded = _SHIELDS[has_html].sub(_escape_unless_code, published)
    return _from_html(pyromark.html(shielded, options=pyromark.Options.ENABLE_STRIKETHROUGH))


def as_typed(published: str) -> str:
    """Returns plain text to show, after what it quotes in lines that start with ">"."""
    plain = to_plain_text(published)
    quoted = "".join(f"> {line}\n" for line in normalise(plain.quoted).splitlines())
    return f"{quoted}\n{normalise(plain.text)}".strip()


def _escape_unless_code(match: re.Match[str]) -> str:
    return match[1] or "".join(f"\\{character}" for character in match[0])


def _from_html(markup: str) -> PlainText:
    if markup.count("<") > MAX_TAGS:
        markup = re.sub(r"<[^<>]*>", " ", markup)
    page = LexborHTMLParser(f"<body>{markup}")
    # A forum's quote box is headed by the name of the person quoted.
    for hidden in reversed(page.css("script, style, iframe, aside.quote > .title")):
        hidden.decompose()
    for emoji in page.css("img.emoji, img.wp-smiley"):
        emoji.replace_with(emoji.attributes.get("alt") or "")
    for cell in page.css("td, th"):
        cell.insert_after(" ")
    for block in page.css(_LINE_BREAKING):
        block.insert_before("\n")
        block.insert_after("\n")

    quotes = []
    while (quote := page.css_first("blockquote")) is not None:
        quotes.append(quote.text())
        quote.decompose()
    targets = tuple(
        target
        for link in page.css("a[href^=http]")
        if (target := link.attributes["href"]) and target not in link.text()
    )
    text = page.body.text() if page.body else ""
    if not text.strip():
        return PlainText("\n".join(quotes), link_targets=targets)
    return PlainText(text, "\n".join(quotes), targets)
