"""Reads which pages a sitemap or feed names, and when each last changed."""

import gzip
import io
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urljoin

from lxml import etree

from crawlers.engine.frontier import timestamp_of
from db.errors import BelowlineError

# The sitemap protocol allows no more.
MAX_LISTING_BYTES = 52_428_800
_ENTRIES = {
    "urlset": "url",
    "sitemapindex": "sitemap",
    "rss": "item",
    "RDF": "item",
    "feed": "entry",
}
_DATES = ("lastmod", "updated", "pubDate", "date", "published")
# In a feed's item, these hold WordPress's number of comments or a comment's own id.
_OTHER_VERSIONS = ("comments", "total", "guid", "id")


class ListingEntry(NamedTuple):
    url: str
    tag: str
    changed_at: float | None
    version: str | None


def read_listing(body: bytes, url: str) -> list[ListingEntry]:
    """Returns the entries, newest first, or none if it is neither a sitemap nor a feed."""
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_LISTING_BYTES + 1)
        if len(body) > MAX_LISTING_BYTES:
            raise BelowlineError(f"{url}: the reply is larger than the limit")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    root = etree.fromstring(body.lstrip() or b"<empty/>", parser)
    if root is None or (tag := _ENTRIES.get(_name(root))) is None:
        return []
    entries = [_entry(element, url) for element in root.iter(f"{{*}}{tag}")]
    return sorted((e for e in entries if e.url), key=lambda entry: -(entry.changed_at or 0))


def _entry(element: etree._Element, base_url: str) -> ListingEntry:
    found: dict[str, str] = {}
    for child in element.iterchildren("*"):
        if child.get("rel", "alternate") == "alternate":
            found[_name(child)] = (child.get("href") or child.text or "").strip()
    date = next((found[name] for name in _DATES if name in found), "")
    version = " ".join(filter(None, [date, *map(found.get, _OTHER_VERSIONS)]))
    url = found.get("loc") or found.get("link", "")
    url = urljoin(base_url, url) if url.startswith("/") else url
    return ListingEntry(url, _name(element), _timestamp(date), version or None)


def _name(element: etree._Element) -> str:
    return element.tag.rpartition("}")[2]


def _timestamp(text: str) -> float | None:
    with suppress(ValueError):
        return timestamp_of(text) or parsedate_to_datetime(text).timestamp()
    return None
