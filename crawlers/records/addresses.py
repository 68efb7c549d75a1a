"""Web addresses as identities."""

from urllib.parse import urlsplit


def thread_id_of(url: str) -> str:
    """Without scheme and port, a site that moves to https keeps its threads."""
    address = urlsplit(url)
    host = (address.hostname or "").removeprefix("www.")
    return f"{host}{address.path}?{address.query}".removesuffix("?")
