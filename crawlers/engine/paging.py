"""The paging that all spiders share: a visit is a walk from one page to those that it names."""

import json
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from crawlers.engine.frontier import Agenda, Lead, Visit

Comment = dict[str, Any]

# A polite crawl is slow, and what it has found should not wait for a long thread's end.
_SECONDS_TO_HOLD = 5
_COMMENTS_TO_HOLD = 5000
_CONTENT = ("comment_id", "author", "created_at", "text")


class Thread(NamedTuple):
    """`fields` are those of a comment that start with `thread_`."""

    fields: dict[str, Any]
    comments: list[Comment]
    announced: int | None = None


class Part(NamedTuple):
    """What one request gave. Each of `more` is a place, in JSON, that the spider is asked for."""

    threads: Sequence[Thread] = ()
    leads: Iterable[Lead] = ()
    more: Sequence[Any] = ()
    # False where a comment that is missing from these threads need not have been deleted.
    is_exhaustive: bool = True
    # The first page's becomes the visit's `mark`, once the walk has come to its end.
    mark: Any = None
    # Whether `more` counts even if this page has brought nothing new.
    goes_on: bool = False
    # An API says that `more` holds more. A page's links may just as well lead back.
    is_more_promised: bool = False


class Delivery(NamedTuple):
    """Comments on their way to Postgres. `is_whole`: with those before, they are all there are."""

    thread: Thread
    is_whole: bool


Step = Callable[[Visit, Any], Awaitable[Part]]


class Walk:
    """It stops at a page that brings nothing new, and can be taken up again on another night."""

    def __init__(self, visit: Visit, agenda: Agenda, send: Callable[[list[Delivery]], None]):
        self._visit, self._agenda, self._send = visit, agenda, send
        rest = visit.rest or {}
        self._is_resumed = bool(rest)
        self._is_whole = not rest
        self._mark = rest.get("mark")
        self._places: set[int] = set(rest.get("seen", []))
        # A walk that is taken up reads its first page too, but follows it only as far as news go.
        self._pending = deque([(None, not rest), *((p, True) for p in rest.get("pending", []))])
        self._content: set[int] = set()
        self._threads: dict[str, Thread] = {}
        self._held = 0
        self._send_at = time.monotonic() + _SECONDS_TO_HOLD

    async def run(self, step: Step) -> None:
        """What has come before an error is delivered."""
        requests = 0
        try:
            while self._pending:
                place, is_thorough = self._pending[0]
                part = await step(self._visit, place)
                self._pending.popleft()
                self._take(part, is_thorough)
                requests += 1
                is_time = self._held > _COMMENTS_TO_HOLD or time.monotonic() > self._send_at
                if is_time and self._pending:
                    self._deliver()
        finally:
            if not self._pending:
                visit = self._visit
                visit.is_due, visit.failures, visit.visited_at = False, 0, time.time()
                visit.mark = visit.mark if self._mark is None else self._mark
                visit.requests, visit.notes = requests, {}
            self._deliver()

    def _take(self, part: Part, is_thorough: bool) -> None:
        self._is_whole &= part.is_exhaustive
        if self._mark is None and not self._is_resumed:
            self._mark = part.mark
        has_comments = sum(map(self._hold, part.threads)) > 0
        leads = [(lead, self._agenda.note(lead)) for lead in part.leads]
        news = [is_news for lead, is_news in leads if self._is_first(lead.kind, lead.address)]
        is_first_pass = self._is_resumed or self._visit.visited_at is None
        has_more = part.goes_on or has_comments or (news and is_first_pass)
        if any(news) or (is_thorough and has_more):
            for place in part.more:
                key = xxh3_64_intdigest(json.dumps([place, is_thorough]).encode())
                if key not in self._places and place != self._visit.address:
                    self._places.add(key)
                    self._pending.append((place, is_thorough))
        elif part.more and part.is_more_promised:
            self._is_whole = False

    def _hold(self, thread: Thread) -> int:
        """Keeps the comments that no earlier page had, and counts them."""
        fresh = [
            comment
            for comment in thread.comments
            if self._is_first(thread.fields["thread_id"], *map(comment.get, _CONTENT))
        ]
        held = self._threads.get(thread.fields["thread_id"], Thread({}, [], thread.announced))
        fields = thread.fields | {key: value for key, value in held.fields.items() if value}
        for comment in fresh:
            if comment.pop("is_thread_author", False) and comment.get("author"):
                fields["thread_author"] = comment["author"]
        held.comments.extend(fresh)
        self._threads[fields["thread_id"]] = held._replace(fields=fields)
        self._held += len(fresh)
        return len(fresh)

    def _is_first(self, *content: object) -> bool:
        """Paging can loop under ever new addresses, so pages are compared by what they hold."""
        key = hash(repr(content))
        is_first = key not in self._content
        self._content.add(key)
        return is_first

    def _deliver(self) -> None:
        is_over = not self._pending
        places = [place for place, _ in self._pending if place is not None]
        rest = {"pending": places, "seen": list(self._places), "mark": self._mark}
        self._visit.rest = rest if places else None
        self._visit.is_due |= bool(places)
        self._agenda.save(self._visit)
        is_whole = is_over and self._is_whole
        self._send(
            [Delivery(t, is_whole) for t in self._threads.values() if t.comments or is_whole]
        )
        for thread in self._threads.values():
            thread.comments.clear()
        self._held, self._send_at = 0, time.monotonic() + _SECONDS_TO_HOLD
