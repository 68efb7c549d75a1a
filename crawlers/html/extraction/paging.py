"""Which addresses are pages of one thread or listing."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit, urlunsplit

from crawlers.html.extraction.nodes import Node

_PAGE = "page|pagina|seite|strona"
_PATH_PAGING = re.compile(
    rf"/(?:(?:comment-page|{_PAGE})[-_/]?\d+)(?=/?$)|[-_,](?:{_PAGE})[-_]?\d+(?=\.\w+$)"
    rf"|/(?:{_PAGE})[-_]?\d+\.html?$",
    re.I,
)
_QUERY_PAGING = re.compile(
    rf"(?:(?:c|comments?[-_]?)?(?:{_PAGE})(?:d|[-_]?(?:no|nr|num|number))?|pg|start|offset)=\d*",
    re.I,
)
_OFFSET_IN_TOPIC = re.compile(r"\b((?:topic|board)=\d+)\.\d+")
_ANY_PAGING = re.compile(rf"(?:{_PAGE}|pg=|start=|offset=|topic=|board=)")
_SESSION = re.compile(r"(?:s|sid|phpsessid|jsessionid)=\w{20}", re.I)
_PAGER = frozenset({"pagination", "pager", "paging", "pagenav", "pages", "paginator"})
_PAGER_LABEL = re.compile(
    r"\W*(?:\d{1,4}|(?:older|newer|next|prev|first|ältere|neuere|nächste|vorherige|weiter|zurück"
    r"|suivant|précédent|siguiente|anterior).*)?\W*",
    re.I,
)


def without_paging(url: str) -> str:
    """The address of the first page."""
    if not _ANY_PAGING.search(url.lower()):
        return url.partition("#")[0]
    try:
        parts = urlsplit(url)
    except ValueError:
        return url.partition("#")[0]
    path, found = parts.path, 1
    while found:
        path, found = _PATH_PAGING.subn("", path)
    query = "&".join(pair for pair in parts.query.split("&") if not _QUERY_PAGING.fullmatch(pair))
    query = _OFFSET_IN_TOPIC.sub(r"\1.0", query)
    return urlunsplit((parts.scheme, parts.netloc, path or parts.path[:1], query, ""))


def other_pages(anchors: Iterable[tuple[str, Node]], url: str, canonical: str | None) -> list[str]:
    here = url.partition("#")[0]
    firsts = {_key(without_paging(address)) for address in (url, canonical) if address}
    # What all its pages have in their address, whatever the spelling of their numbers.
    stem = re.split(r"[?%]|\W\d{1,3}(?:\W|$)", _stem(without_paging(here)).partition("//")[2])[0]
    stem = stem if stem in (canonical or stem) else stem.partition("/")[0]
    seen = {here}
    found: dict[str, str] = {}
    for address, node in anchors:
        if stem not in address:
            continue
        page = address.partition("#")[0]
        if page in seen or not (
            _ANY_PAGING.search(page.lower()) or (node.size < 30 and _is_in_pager(node))
        ):
            continue
        seen.add(page)
        first = without_paging(page)
        is_same = _key(first) in firsts and (first != page or _is_in_pager(node))
        if is_same or _differs_by_a_number(page, here, node):
            found.setdefault(_key(page), page)
    found.pop(_key(here), None)
    return list(found.values())


def _key(address: str) -> str:
    """The same for addresses that differ in their scheme, session or order of parameters."""
    path, _, query = address.partition("//")[2].partition("?")
    pairs = sorted(pair for pair in query.split("&") if pair and not _SESSION.match(pair))
    return f"{unquote(path).rstrip('/')}?{'&'.join(pairs)}"


def _is_in_pager(link: Node) -> bool:
    if link.tag == "link":
        return link.get("rel") in ("next", "prev")
    return any(not _PAGER.isdisjoint(node.words) for node in link.lineage(3)) or (
        link.size < 30 and bool(_PAGER_LABEL.fullmatch(link.text))
    )


def _differs_by_a_number(page: str, here: str, link: Node) -> bool:
    """Paging in a spelling of the site's own: this address, with the link's number added."""
    number = link.text
    if not number.isdecimal():
        return False
    stems = {_stem(here), re.sub(r"\W\D{0,8}\d{1,3}$", "", _stem(here))}
    # The only number in an address is its id.
    stems = {stem for stem in stems if stem == _stem(here) or re.search(r"[^/]/.*\d", stem[8:])}
    added = (_stem(page).removeprefix(stem) for stem in stems if _stem(page).startswith(stem))
    return any(re.fullmatch(rf"\W\D{{0,12}}{number}", each) for each in added) and not (
        re.search(r"/(?:19|20)\d\d(?:/\d\d)?$", _stem(here))
    )


def _stem(address: str) -> str:
    return re.sub(r"\.html?$|/$", "", address)
