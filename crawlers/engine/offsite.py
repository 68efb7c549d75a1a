"""Keeps a page from leading the crawl off its site, or into a private network."""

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

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.errors import DisallowedError, first_url


def is_on_site(url: str, start_url: str) -> bool:
    """Returns whether it is on the start's host or a subdomain, and on the same or a usual port."""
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


class OffsiteMiddleware(CrawlerComponent):
    def process_request(self, request: Request) -> None:
        settings = self.crawler.settings
        if not any(is_on_site(request.url, site) for site in settings["BELOWLINE_SITES"]):
            raise DisallowedError(f"it leads off the site, to {request.url}")
        if "redirect_urls" not in request.meta:  # Later, it has Scrapy's default headers too.
            request.meta["own_headers"] = list(request.headers)
        # On a redirect, Scrapy drops only the headers Cookie and Authorization.
        first, current = urlsplit(first_url(request)), urlsplit(request.url)
        if current.netloc != first.netloc or current.scheme not in (first.scheme, "https"):
            names = request.meta.get("own_headers", request.headers)
            values = [value for name in names for value in request.headers.getlist(name)]
            sent = b"\n".join([*values, request.body])
            if any(key.encode() in sent for key in settings["BELOWLINE_KEYS"]):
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
