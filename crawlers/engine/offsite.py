"""Where a crawl may go. A page cannot lead it off its site, or into a private network."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.resolver import CachingThreadedResolver
from twisted.internet.defer import Deferred
from twisted.internet.error import DNSLookupError


def is_on_site(url: str, start_url: str) -> bool:
    """The start's host or a subdomain of it, on the start's port or the usual ones."""
    start = urlsplit(start_url)
    try:
        address = urlsplit(url)
        ports = {start.port} if start.port not in (None, 80, 443) else {None, 80, 443}
        if address.scheme not in ("http", "https") or address.port not in ports:
            return False
    except ValueError:
        return False
    domain = (start.hostname or "").removeprefix("www.")
    return f".{address.hostname}".endswith(f".{domain}")


class StayOnSite:
    def __init__(self, crawler: Crawler) -> None:
        self._sites = crawler.settings["BELOWLINE_SITES"]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if not any(is_on_site(request.url, site) for site in self._sites):
            raise IgnoreRequest(f"it leads off the site, to {request.url}")
        # On a redirect, Scrapy drops only the headers Cookie and Authorization.
        if holder := request.meta.get("key_is_for"):
            meant, found = urlsplit(holder), urlsplit(request.url)
            if found.netloc != meant.netloc or found.scheme not in (meant.scheme, "https"):
                raise IgnoreRequest(f"it would pass the key on, to {request.url}")


class PublicAddressResolver(CachingThreadedResolver):
    """Only hosts that the user has named may have a private address."""

    named_hosts: set[str | None]

    @classmethod
    def from_crawler(cls, crawler: Crawler, reactor: Any) -> Self:
        resolver = super().from_crawler(crawler, reactor)
        urls = [*crawler.settings["BELOWLINE_SITES"], *getproxies().values()]
        resolver.named_hosts = {urlsplit(f"//{url.rpartition('://')[2]}").hostname for url in urls}
        return resolver

    def getHostByName(self, name: str, timeout: Sequence[int] = ()) -> Deferred[str]:
        def refuse_private(address: str) -> str:
            if name not in self.named_hosts and not ip_address(address).is_global:
                raise DNSLookupError(f"{name} has a private address")
            return address

        return super().getHostByName(name, timeout).addCallback(refuse_private)
