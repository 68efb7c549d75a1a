"""Turns web addresses into thread ids."""

from urllib.parse import urlsplit


def thread_id_of(url: str) -> str:
    """Leaves out scheme and port, so that a site which moves to https keeps its threads."""
    address = urlsplit(url)
    host = (address.hostname or "").removeprefix("www.")
    return f"{host}{address.path}?{address.query}".removesuffix("?")
