"""The addresses on a page."""

import re
from urllib.parse import unquote, urljoin

from crawlers.html.extraction.paging import without_paging
from crawlers.html.extraction.tree import Tree

_MAX_LENGTH = 2_000


class Addresses:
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
        """None for what is no web address."""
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
        """Whether it leads to another page of the same site."""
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
