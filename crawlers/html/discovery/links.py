"""Tells which links may lead to a thread, and gives each URL one spelling."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from scrapy.linkextractors import IGNORED_EXTENSIONS
from w3lib.url import safe_url_string

_MAX_CHARACTERS, _MAX_PARAMETERS = 500, 3
_NO_PAGE = frozenset([*IGNORED_EXTENSIONS, "json", "xml", "txt", "gz", "ics", "avif", "woff2"])
# These parameters track a visitor, or show the same page in another way.
_IGNORED_PARAMETER = re.compile(
    r"(?:utm_\w+|fbclid|gclid|ref|phpsessid|jsessionid|replytocom|share|amp|print|highlight"
    r"|sort|order|orderby)(?:=|$)|s(?:id)?=[\da-z]{26,}$",
    re.I,
)
# These are forms, and pages about one person or tag, which only repeat what the threads hold.
_NO_THREAD = re.compile(
    r"/(?:log-?(?:in|out)|version-?(?:in|up|out)|register|wp-(?:admin|login|json)|xmlrpc|cart|checkout"
    r"|search|feed|trackback|posting|newreply|ucp|memberlist|profile|members?|users?|u|authors?|tags?)"
    r"(?:\.php|/|$)|[?&](?:action|do|mode)=(?:login|register|reply|quote|edit|report|profile)",
    re.I,
)


@lru_cache(10_000)  # Menus repeat on every page.
def normalize_url(url: str) -> str | None:
    """Drops the fragment and the ignored parameters. Returns None if it is no URL."""
    try:
        address = urlsplit(safe_url_string(url))
    except ValueError:
        return None
    kept = [
        part for part in address.query.split("&") if part and not _IGNORED_PARAMETER.match(part)
    ]
    return address._replace(path=address.path or "/", query="&".join(kept), fragment="").geturl()


def may_be_thread(url: str) -> bool:
    address = urlsplit(url)
    return (
        len(url) <= _MAX_CHARACTERS
        and address.query.count("&") < _MAX_PARAMETERS
        and address.path.rpartition(".")[2].lower() not in _NO_PAGE
        and not _NO_THREAD.search(f"{address.path}?{address.query}".removesuffix("?"))
    )


def section_of(url: str) -> str:
    """Returns the path that the pages below this one start with."""
    folder, _, last = urlsplit(url).path.rpartition("/")
    return f"{folder}/" if "." in last or not last else f"{folder}/{last}/"
