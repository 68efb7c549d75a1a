"""Which addresses are pages of one thread or listing."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit, urlunsplit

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


def without_paging(url: str) -> str:
    """The address of the first page."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url.partition("#")[0]
    path, found = parts.path, 1
    while found:
        path, found = _PATH_PAGING.subn("", path)
    query = "&".join(pair for pair in parts.query.split("&") if not _QUERY_PAGING.fullmatch(pair))
    return urlunsplit((parts.scheme, parts.netloc, path or parts.path[:1], query, ""))


def other_pages(addresses: Iterable[str], url: str) -> list[str]:
    first = without_paging(url).rstrip("/")
    pages = (address.partition("#")[0] for address in addresses)
    found = (page for page in pages if without_paging(page).rstrip("/") == first)
    return [page for page in dict.fromkeys(found) if page != url.partition("#")[0]]
