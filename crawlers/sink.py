"""The one way into Postgres. Rows are merged by identity, and an edit becomes a new version."""

from collections import Counter
from operator import attrgetter
from typing import NamedTuple

import orjson
from sqlalchemy import Connection
from xxhash import xxh3_64_intdigest

from crawlers.rows import Row, Skipped
from db.keys import comment_key
from db.queries import raw, sources
from db.secret import Pseudonyms

BATCH_ROWS = 10_000
BATCH_CHARACTERS = 20_000_000

# The fields whose disappearance means that a site or an export has changed.
WATCHED_FIELDS = {
    "comment_id": "external_id",
    "thread_id": "thread_external_id",
    "author": "author",
    "created_at": "created_at",
    "rating": "rating",
}


class _Version(NamedTuple):
    position: int
    key: bytes
    digest: int
    row: Row


class Sink:
    """Takes one read of one source, and keeps its counts in `source_runs`."""

    def __init__(
        self, connection: Connection, source_run_id: int, source: str, pseudonyms: Pseudonyms
    ) -> None:
        """It counts on from what `source_runs` holds, which a part of the file may have brought."""
        self._connection = connection
        self._source_run_id = source_run_id
        self._source = source
        self._pseudonyms = pseudonyms
        self._batch: list[_Version] = []
        self._characters = 0
        self._occurrences: Counter[int] = Counter()
        self._reverts: dict[bytes, _Version] = {}
        self._counts, self.profile = sources.counts(connection, source_run_id)

    @property
    def is_full(self) -> bool:
        return len(self._batch) >= BATCH_ROWS or self._characters > BATCH_CHARACTERS

    def add(self, position: int, row: Row | Skipped) -> None:
        if isinstance(row, Skipped):
            self._counts["rows_skipped"] += 1
            self.profile[f"skipped.{row.reason}"] += 1
        else:
            self._batch.append(_Version(position, self._key(position, row), _digest(row), row))
            self._characters += len(row.text or "")

    def commit(self, is_last: bool = False) -> None:
        """Stores the rows added so far, in one transaction with what the caller has written."""
        batch, self._batch, self._characters = self._batch, [], 0
        self._merge(batch)
        if is_last and self._reverts:
            self._merge(list(self._reverts.values()), are_reverts=True)
        sources.save_counts(self._connection, self._source_run_id, self._counts, self.profile)
        self._connection.commit()

    def _key(self, position: int, row: Row) -> bytes:
        if row.outlet is None:
            return comment_key("", self._source, f"{self._source_run_id} {position}")
        if row.external_id is not None:
            return comment_key(row.outlet, row.thread_external_id, row.external_id)
        self.profile["without_id"] += 1
        # Counting repeats keeps two anonymous "Great hotel!" apart.
        author = (
            self._pseudonyms.hidden(row.author)
            if row.author and self._pseudonyms.keep_names
            else row.author
        )
        content = f"\0{author}\0{row.date_as_written}\0{row.title}\0{row.text}\0"
        same = xxh3_64_intdigest(comment_key(row.outlet, row.thread_external_id, content))
        self._occurrences[same] += 1
        return comment_key(
            row.outlet, row.thread_external_id, f"{content}{self._occurrences[same]}"
        )

    def _merge(self, batch: list[_Version], are_reverts: bool = False) -> None:
        histories = raw.histories(self._connection, [version.key for version in batch])
        fresh = {version.key for version in batch} - histories.keys()
        new_ids = raw.new_comment_ids(self._connection, len(fresh))
        stored = []
        for version in batch:
            history = histories.setdefault(version.key, [])
            outcome = "changed" if are_reverts else self._judge(version, history)
            if outcome is not None:
                self._counts[f"rows_{outcome}"] += 1
            if outcome in ("new", "changed"):
                comment_id = history[0].comment_id if history else next(new_ids)
                history.append(
                    raw.Stored(comment_id, version.digest, self._source_run_id, self._source)
                )
                stored.append((version, comment_id, outcome == "new"))

        if not are_reverts:
            self._count_fields("read", [version.row for version in batch])
        self._count_fields("new", [version.row for version, _, is_new in stored if is_new])
        raw.insert(
            self._connection,
            (
                "source_run_id",
                "comment_id",
                "is_new",
                "position",
                "key",
                "digest",
                *Row._fields[:-1],
            ),
            (
                (self._source_run_id, *ids, *version[:3], *version.row[:-1])
                for version, *ids in stored
            ),
        )

    def _judge(self, version: _Version, history: list[raw.Stored]) -> str | None:
        """new, changed, unchanged or skipped; None if that has to wait for the source's end."""
        if not history:
            return "new"
        if self._reverts.pop(version.key, None):
            self._counts["rows_unchanged"] += 1
        latest = history[-1]
        is_repeat = latest.source_run_id == self._source_run_id
        if version.digest == latest.digest:
            return "skipped" if is_repeat else "unchanged"
        if all(version.digest != stored.digest for stored in history):
            self.profile["ids_reused"] += is_repeat and version.row.text is not None
            return "changed"
        if latest.source != self._source:
            return "unchanged"  # An older export of a comment that another source has updated.
        # Either an edit was undone, or the newer version follows further down.
        self._reverts[version.key] = version
        return None

    def _count_fields(self, among: str, rows: list[Row]) -> None:
        rows = [row for row in rows if row.problem is None]
        self.profile[among] += len(rows)
        for field, attribute in WATCHED_FIELDS.items():
            values = list(map(attrgetter(attribute), rows))
            self.profile[f"{among}.{field}"] += len(values) - values.count(None)


def _digest(row: Row) -> int:
    # "3 hours ago" reads differently each night, and is no edit.
    stable = row[: Row._fields.index("date_text")] if row.is_date_relative else row[:-1]
    return xxh3_64_intdigest(orjson.dumps(stable)) - 2**63
