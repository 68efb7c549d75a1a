"""Resolves a page's links, and tells which URLs are pages of one thread or listing."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from crawlers.html.extraction.nodes import Node
from crawlers.html.extraction.tree import Tree

_MAX_LENGTH = 2_000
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


class PageUrls:
    def __init__(self, tree: Tree, url: str) -> None:
        self.url = self._base = url
        self._page = url.partition("#")[0]
        self._origin = ""
        self._targets = tree.targets
        bases = (self.absolute(base.get("href")) for base in tree.tagged("base"))
        self._base = next(filter(None, bases), url)
        if origin := re.match(r"https?://[^/?#]+", self._base):
            self._origin = origin[0]
        heads = (link for link in tree.tagged("link") if link.get("rel").lower() == "canonical")
        self.canonical = next((self.absolute(link.get("href")) for link in heads), None)
        self._own = {_bare(address) for address in (url, self.canonical) if address}

    def absolute(self, href: str) -> str | None:
        """Returns None if the link is no web address."""
        if not 0 < len(href := href.strip()) <= _MAX_LENGTH:
            return None
        if href.startswith(("https://", "http://")):
            return href
        # Most links are of this kind, and `urljoin` is slow.
        if self._origin and href[0] == "/" and href[1:2] != "/" and "/." not in href:
            return self._origin + href
        if href[0] == "#":
            return self._page + href if self._origin else None
        if href.startswith("//") and self._origin:
            return self._origin.partition("//")[0] + href
        if href.startswith(("javascript:", "mailto:")):
            return None
        try:
            address = urljoin(self._base, href)
        except ValueError:
            return None
        return address if address.startswith(("https://", "http://")) else None

    def leads_away(self, href: str) -> bool:
        """Returns whether the link leads to another page of the same site."""
        address = self.absolute(href)
        if not address or (unquote(address.partition("#")[2]) in self._targets and _numbered(href)):
            return False
        bare = _bare(address)
        return bare not in self._own and any(_host(bare) == _host(own) for own in self._own)


def _numbered(href: str) -> bool:
    return any(map(str.isdigit, href.partition("#")[2]))


def _bare(address: str) -> str:
    return unquote(without_paging(address)).partition("//")[2].removeprefix("www.").rstrip("/")


def _host(bare: str) -> str:
    return re.split("[/?]", bare)[0]


def without_paging(url: str) -> str:
    """Returns the address of the first page."""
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
    # All its pages have this stem in their address, however their numbers are spelled.
    stem = re.split(r"[?%]|\W\d{1,3}(?:\W|$)", _stem(without_paging(here)).partition("//")[2])[0]
    stem = stem if stem in (canonical or stem) else stem.partition("/")[0]
    seen = {here}
    found: dict[str, str] = {}
    for address, node in anchors:
        if stem not in address:
            continue
        page = address.partition("#")[0]
        if page in seen:
            continue
        if not (_ANY_PAGING.search(page.lower()) or (node.size < 30 and _is_in_pager(node))):
            continue
        seen.add(page)
        first = without_paging(page)
        is_same = _key(first) in firsts and (first != page or _is_in_pager(node))
        if is_same or _differs_by_a_number(page, here, node):
            found.setdefault(_key(page), page)
    found.pop(_key(here), None)
    return list(found.values())


def _key(address: str) -> str:
    """Returns one key for addresses that differ in scheme, session or order of parameters."""
    path, _, query = address.partition("//")[2].partition("?")
    pairs = sorted(pair for pair in query.split("&") if pair and not _SESSION.match(pair))
    return f"{unquote(path).rstrip('/')}?{'&'.join(pairs)}"


def _is_in_pager(link: Node) -> bool:
    if link.tag == "link":
        return link.get("rel") in ("next", "prev")
    return any(not _PAGER.isdisjoint(node.words) for node in link.ancestry(3)) or (
        link.size < 30 and bool(_PAGER_LABEL.fullmatch(link.text))
    )


def _differs_by_a_number(page: str, here: str, link: Node) -> bool:
    """Returns whether `page` is this address with the link's number added, in any spelling."""
    number = link.text
    if not number.isdecimal():
        return False
    stems = {_stem(here), re.sub(r"\W\D{0,8}\d{1,3}$", "", _stem(here))}
    # The only number in an address is its id.
    stems = {stem for stem in stems if stem == _stem(here) or re.search(r"[^/]/.*\d", stem[8:])}
    added = (_stem(page).removeprefix(stem) for stem in stems if _stem(page).startswith(stem))
    is_archive = re.search(r"/(?:19|20)\d\d(?:/\d\d)?$", _stem(here))
    return not is_archive and any(re.fullmatch(rf"\W\D{{0,12}}{number}", each) for each in added)


def _stem(address: str) -> str:
    return re.sub(r"\.html?$|/$", "", address)
