"""Recognises a thread that is reached under several addresses, so that one visit reads it."""

from collections.abc import Iterable

from xxhash import xxh3_64_intdigest

from crawlers.engine.frontier import Visit
from crawlers.engine.offsite import is_on_site
from crawlers.html.discovery.links import normalize_url
from crawlers.html.extraction import Page, without_paging
from crawlers.records.addresses import thread_id_of


class ThreadIndex:
    """Finds a thread's visit by the thread's id, or by its title and first comment."""

    def __init__(self, start_url: str, visits: Iterable[Visit]) -> None:
        self._start_url = start_url
        self._visits: dict[object, Visit] = {}
        for visit in visits:
            if visit.kind == "page" and visit.thread_id:
                self._add(visit)

    def register(self, visit: Visit, fetched_url: str, page: Page) -> Visit:
        """Returns the visit that read this thread first. If none did, `visit` gets the thread."""
        opening = _opening(page)
        title, content = _hash(page.title), _hash([page.title, *opening])
        url = self._canonical(page, title) or without_paging(
            normalize_url(fetched_url) or fetched_url
        )
        if first := self._visits.get(thread_id_of(url)) or (opening and self._visits.get(content)):
            return first
        visit.thread_id = thread_id_of(url)
        visit.checkpoint = {"url": url, "title": title, "look": content, "opening": _hash(opening)}
        self._add(visit)
        return visit

    def is_another_thread(self, visit: Visit, redirected_to: str, page: Page) -> bool:
        """A renamed thread keeps its title or its first comment. A merged one leads elsewhere."""
        url = without_paging(normalize_url(redirected_to) or redirected_to)
        if first := self._visits.get(thread_id_of(url)):
            return first is not visit
        has_same_opening = (
            bool(page.comments) and _hash(_opening(page)) == visit.checkpoint["opening"]
        )
        return _hash(page.title) != visit.checkpoint["title"] and not has_same_opening

    def _canonical(self, page: Page, title: int) -> str | None:
        """Returns the canonical address, unless the site gives all its pages the same one."""
        url = without_paging(normalize_url(page.canonical or "") or "")
        if not is_on_site(url, self._start_url) or not thread_id_of(url).partition("/")[2]:
            return None
        other = self._visits.get(thread_id_of(url))
        return url if other is None or other.checkpoint["title"] == title else None

    def _add(self, visit: Visit) -> None:
        self._visits |= dict.fromkeys([visit.thread_id, visit.checkpoint["look"]], visit)


def _opening(page: Page) -> list[object]:
    return [(c.comment_id, c.author, c.created_at, c.text) for c in page.comments[:1]]


def _hash(value: object) -> int:
    return xxh3_64_intdigest(ascii(value).encode())
