"""Tracks which comments each crawled thread has had, to find those that its site has deleted."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from zlib import crc32

from sqlalchemy import Connection

from crawlers.engine.items import ThreadItem
from crawlers.ingest.page_ids import SeenComment, with_stored_ids
from crawlers.ingest.windows import VisibleComment, is_full, out_of_view
from crawlers.records.rows import DELETED, Row
from crawlers.records.sources import Source
from db.keys import comment_key
from db.queries import crawls
from db.queries.crawls import CrawledThread

# More than this rarely vanish from a thread at once, unless the page is really an error page.
_MAX_DELETIONS_THAT_EMPTY = 3
_MIN_DELETIONS_TO_DOUBT = 10


class DeletionTracker:
    def __init__(self, connection: Connection, name: str, source: Source) -> None:
        self._connection, self._name, self._source = connection, name, source
        self._outlet = source.default_outlet(name)
        self._unsaved: dict[str, CrawledThread] = {}
        # These two add up the parts of a long thread, which comes in several batches.
        self._seen: dict[str, dict[str, VisibleComment]] = defaultdict(dict)
        self._skipped: Counter[str] = Counter()
        self._deleted: dict[str, set[str]] = {}
        # This is false where ids may be mere positions, and comments may be missing by accident.
        self.is_exact = True
        # The user has asked for everything again, so a great loss is believed.
        self.is_recrawl = False
        # These count the stored comments of the threads that were read to their end.
        self.kept = self.missing = 0
        # These count the comments of those threads that announce a number.
        self.announced = self.fetched = 0

    def begin(self, is_exact: bool) -> None:
        self.is_exact = is_exact
        self._seen.clear()
        self._skipped.clear()

    def add(self, item: ThreadItem, rows: list[Row], skipped: int) -> list[Row]:
        """Notes a thread's rows, and returns them under the ids that they are stored with."""
        if (thread_id := item.id) is None:
            return rows
        thread, seen = self._thread(thread_id), self._seen[thread_id]
        known = set(thread.comment_ids)
        if not self.is_exact:
            stored = self._stored(thread_id, (known | set(thread.deleted_ids)) - seen.keys())
            rows = with_stored_ids(
                rows, {name: SeenComment.of(row) for name, row in stored.items()}, seen
            )
        ids = {row.external_id for row in rows if row.external_id}
        seen |= {row.external_id: VisibleComment.of(row) for row in rows if row.external_id}
        self._skipped[thread_id] += skipped

        now = datetime.now(UTC)
        dates = [
            row.created_at or now
            for row in rows
            if row.external_id not in known and (row.created_at or known)
        ]
        dates += filter(None, [thread.first_comment_at, thread.last_comment_at])
        title_hash = crc32(ascii(item.title).encode())
        updated = self._unsaved[thread_id] = thread._replace(
            comment_ids=sorted(known | ids),
            deleted_ids=sorted(set(thread.deleted_ids) - ids),
            announced=item.announced and max(item.announced - self._skipped[thread_id], 0),
            title_hash=title_hash if rows and item.title else thread.title_hash,
            first_comment_at=min(dates, default=None),
            last_comment_at=min(max(dates), now) if dates else None,
        )
        if item.is_complete:
            has_same_title = thread.title_hash == title_hash
            del self._skipped[thread_id]
            self._find_deleted(thread, updated, self._seen.pop(thread_id), has_same_title)
        return rows

    @property
    def is_site_changed(self) -> bool:
        """Says whether so many comments are missing that a redesign is the likelier cause."""
        doubted = self.missing - self.is_recrawl * sum(map(len, self._deleted.values()))
        is_many = doubted >= _MIN_DELETIONS_TO_DOUBT or not self.kept
        return not self.is_exact and doubted > self.kept and is_many

    def deletions(self) -> Iterator[Row]:
        """Yields a placeholder for each deleted comment. Call it once the crawl has ended."""
        for thread_id, ids in {} if self.is_site_changed else self._deleted.items():
            stored = self._stored(thread_id, ids)
            thread = self._thread(thread_id)
            self._unsaved[thread_id] = thread._replace(
                comment_ids=sorted(set(thread.comment_ids) - ids),
                deleted_ids=sorted({*thread.deleted_ids, *stored}),
            )
            yield from (
                row._replace(text=DELETED) for row in stored.values() if row.text != DELETED
            )

    def save(self) -> None:
        crawls.save_threads(self._connection, self._name, self._outlet, self._unsaved.values())
        self._unsaved = {}

    def _find_deleted(
        self,
        before: CrawledThread,
        now: CrawledThread,
        seen: dict[str, VisibleComment],
        has_same_title: bool,
    ) -> None:
        missing = set(now.comment_ids) - seen.keys()
        if self._source.since or self._source.until:
            stored = self._stored(now.thread_id, missing).items()
            missing = {
                n for n, r in stored if not r.created_at or self._source.covers(r.created_at)
            }
        hidden = self._out_of_view(before, now, missing, seen)
        missing -= hidden
        kept = len(seen.keys() & before.comment_ids)
        self.kept, self.missing = self.kept + kept, self.missing + len(missing)
        if now.announced:
            self.announced += now.announced
            self.fetched += len(seen) + len(hidden)
        # A site's count may always be a little high, as where it includes pingbacks.
        usual_shortfall = max((before.announced or 0) - len(before.comment_ids), 0)
        is_short = (now.announced or 0) - len(seen) - len(hidden) > usual_shortfall
        is_emptied = has_same_title and not seen and len(missing) <= _MAX_DELETIONS_THAT_EMPTY
        if missing and not is_short and (self.is_exact or kept or is_emptied):
            self._deleted[now.thread_id] = missing

    def _out_of_view(
        self,
        before: CrawledThread,
        now: CrawledThread,
        missing: set[str],
        seen: dict[str, VisibleComment],
    ) -> set[str]:
        """Returns those of the missing comments that a page of limited length has no room for."""
        hidden = missing.intersection(now.deleted_ids)
        has_grown = len(now.comment_ids) > len(before.comment_ids)
        if self.is_exact or missing == hidden or not (has_grown or hidden):
            return hidden
        # With neither a known comment nor a date, it is likelier to be another page altogether.
        if any(shown.created_at for shown in seen.values()) or seen.keys() & before.comment_ids:
            stored = self._stored(now.thread_id, missing | seen.keys())
            # A relative date is more exact as it was first read.
            shown = [
                VisibleComment.of(stored[name]) if name in stored else seen[name] for name in seen
            ]
            shown_before = len(set(before.comment_ids) - set(before.deleted_ids))
            if has_grown and not now.announced and is_full(len(seen), shown_before):
                hidden |= missing
            hidden |= out_of_view({n: row for n, row in stored.items() if n in missing}, shown)
            self._unsaved[now.thread_id] = now._replace(
                deleted_ids=sorted({*now.deleted_ids, *hidden})
            )
        return hidden

    def _thread(self, thread_id: str) -> CrawledThread:
        return self._unsaved.get(thread_id) or crawls.thread(
            self._connection, self._name, thread_id
        )

    def _stored(self, thread_id: str, ids: set[str]) -> dict[str, Row]:
        keys = [comment_key(self._outlet, thread_id, name) for name in sorted(ids)]
        versions = crawls.latest_versions(self._connection, keys) if keys else []
        return {version["external_id"]: Row(**version) for version in versions}
