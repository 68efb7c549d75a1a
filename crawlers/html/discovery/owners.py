"""One thread is often reached under several addresses. The first visit to read it owns it."""

from collections.abc import Iterable

from xxhash import xxh3_64_intdigest

from crawlers.engine.frontier import Visit
from crawlers.engine.offsite import is_on_site
from crawlers.html.discovery.links import tidy
from crawlers.html.extraction import Page, without_paging
from crawlers.records.addresses import thread_id_of


class Owners:
    def __init__(self, start_url: str, visits: Iterable[Visit]) -> None:
        self._start_url = start_url
        self._owners: dict[object, Visit] = {}
        for visit in visits:
            if visit.kind == "page" and visit.thread_id:
                self._add(visit)

    def claim(self, visit: Visit, fetched_url: str, page: Page) -> Visit:
        """The thread's owner. If that is the visit, it now has its thread's id and address."""
        opening = _opening(page)
        title, look = _hash(page.title), _hash([page.title, *opening])
        url = self._canonical(page, title) or without_paging(tidy(fetched_url) or fetched_url)
        owner = self._owners.get(thread_id_of(url)) or (self._owners.get(look) if opening else None)
        if owner:
            return owner
        visit.thread_id = thread_id_of(url)
        visit.mark = {"url": url, "title": title, "look": look, "opening": _hash(opening)}
        self._add(visit)
        return visit

    def is_another_thread(self, visit: Visit, redirected_to: str, page: Page) -> bool:
        """A renamed thread keeps its title or its first comment. A merged one leads elsewhere."""
        url = without_paging(tidy(redirected_to) or redirected_to)
        if owner := self._owners.get(thread_id_of(url)):
            return owner is not visit
        has_same_opening = bool(page.comments) and _hash(_opening(page)) == visit.mark["opening"]
        return _hash(page.title) != visit.mark["title"] and not has_same_opening

    def _canonical(self, page: Page, title: int) -> str | None:
        """Some sites give all their pages the same canonical address."""
        url = without_paging(tidy(page.canonical or "") or "")
        if not is_on_site(url, self._start_url) or not thread_id_of(url).partition("/")[2]:
            return None
        other = self._owners.get(thread_id_of(url))
        return url if other is None or other.mark["title"] == title else None

    def _add(self, visit: Visit) -> None:
        self._owners |= dict.fromkeys([visit.thread_id, visit.mark["look"]], visit)


def _opening(page: Page) -> list[object]:
    return [(c.comment_id, c.author, c.created_at, c.text) for c in page.comments[:1]]


def _hash(value: object) -> int:
    return xxh3_64_intdigest(ascii(value).encode())
