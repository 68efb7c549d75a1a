"""The one way into Postgres. Rows are merged by identity, and an edit becomes a new version."""

import re
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import orjson
from sqlalchemy import Connection
from xxhash import xxh3_64_intdigest

from crawlers.rows import MADE_ID, Row, Skipped
from crawlers.scratch import Scratch, key_of
from db.keys import author_mark, comment_key, place_mark, text_mark
from db.queries import erasure, raw, sources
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

FORGOTTEN = Skipped("forgotten")
_POSITION = re.compile(r"\D*\d{1,3}")
_TEXT_BITS = 0xFFFF
_stored_fields = attrgetter(*raw.CONTENT, *raw.DATE)
_undated_fields = attrgetter(*raw.CONTENT)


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
        """It counts on from what `source_runs` holds, which an earlier part of the read brought."""
        self._connection = connection
        self._source_run_id = source_run_id
        self._source = source
        self._pseudonyms = pseudonyms
        self._batch: list[_Version] = []
        self._characters = 0
        self._occurrences = Scratch()
        self._file: str | None = None
        self._reverts: dict[bytes, _Version] = {}
        self._counts, self.profile = sources.counts(connection, source_run_id)
        # On such a site, an erased comment's id may pass to another.
        self.may_get_positions = False
        self._has_forgotten = erasure.has_any(connection)

    @property
    def is_full(self) -> bool:
        return len(self._batch) >= BATCH_ROWS or self._characters > BATCH_CHARACTERS

    @property
    def skipped(self) -> int:
        return self._counts["rows_skipped"]

    @property
    def has_undecided_rows(self) -> bool:
        """Older versions of comments, which count as edits unless the newer ones follow."""
        return bool(self._reverts)

    def begin_file(self, name: str | None) -> None:
        """Rows without ids are counted afresh, so that overlapping exports merge."""
        self._file, self._occurrences = name, Scratch()

    def repeat(self, rows: int, skipped: int, rejected: int, profile: Mapping[str, int]) -> None:
        """Counts rows that are known to be as they were, and so are not read."""
        unchanged = rows - skipped - rejected
        self._counts.update(rows_unchanged=unchanged, rows_skipped=skipped, rows_rejected=rejected)
        self.profile.update(profile)

    def add(self, position: int, row: Row | Skipped) -> None:
        if isinstance(row, Skipped):
            self._counts["rows_skipped"] += 1
            self.profile[f"skipped.{row.reason}"] += 1
        else:
            key, digest = self._key(position, row), _digest(row)
            if self._file:  # After the digest: a comment that moves to another file is no edit.
                row = _naming_file(row, self._file)
            self._batch.append(_Version(position, key, digest, row))
            self._characters += len(row.text or "") + len(row.extra or "")

    def commit(self, is_last: bool = False) -> None:
        """Stores the rows added so far, in one transaction with what the caller has written."""
        batch, self._batch, self._characters = self._batch, [], 0
        self._merge(self._without_the_forgotten(batch) if self._has_forgotten else batch)
        if is_last and self._reverts:
            self._merge(list(self._reverts.values()), are_reverts=True)
        sources.save_counts(self._connection, self._source_run_id, self._counts, self.profile)
        self._connection.commit()

    def _without_the_forgotten(self, batch: list[_Version]) -> list[_Version]:
        names = {name for *_, row in batch for name in (row.author, row.thread_author) if name}
        hide = self._pseudonyms.hidden if self._pseudonyms.keep_names else str
        people: dict[str | None, bytes] = {name: author_mark(hide(name)) for name in names}
        texts = [text_mark(row.author, row.thread_external_id, row.text) for *_, row in batch]
        places = [self._mark_of_place(version) for version in batch]
        gone = erasure.among(self._connection, [*people.values(), *texts, *filter(None, places)])
        kept = []
        for version, text, place in zip(batch, texts, places, strict=True):
            if gone & {place, text, people.get(version.row.author)}:
                self.add(version.position, FORGOTTEN)
            elif people.get(version.row.thread_author) in gone:
                kept.append(version._replace(row=version.row._replace(thread_author=None)))
            else:
                kept.append(version)
        return kept

    def _mark_of_place(self, version: _Version) -> bytes | None:
        is_position = self.may_get_positions and _POSITION.fullmatch(version.row.external_id or "")
        return place_mark(version.key, version.row.author) if is_position else version.key

    def _key(self, position: int, row: Row) -> bytes:
        if row.outlet is None:
            return comment_key("", self._source, f"{self._source_run_id} {self._file} {position}")
        if row.external_id is not None:
            if row.external_id.startswith(MADE_ID):
                self.profile["without_id"] += 1
            return comment_key(row.outlet, row.thread_external_id, row.external_id)
        self.profile["without_id"] += 1
        # Counting repeats keeps two anonymous "Great hotel!" apart.
        author = (
            self._pseudonyms.hidden(row.author)
            if row.author and self._pseudonyms.keep_names
            else row.author
        )
        content = f"\0{author}\0{row.date_as_written}\0{row.title}\0{row.text}\0"
        same = f"{row.outlet.casefold()}\0{row.thread_external_id}{content}".encode()
        occurrence = self._occurrences.count(key_of(same))
        return comment_key(row.outlet, row.thread_external_id, f"{content}{occurrence}")

    def _merge(self, batch: list[_Version], are_reverts: bool = False) -> None:
        keys = {version.key for version in batch}
        histories = raw.histories(self._connection, keys)
        new_ids = raw.new_comment_ids(self._connection, len(keys) - len(histories))
        run_id, source = self._source_run_id, self._source
        stored, new_rows = [], []
        for version in batch:
            position, key, digest, row = version
            if is_new := key not in histories:
                comment_id = next(new_ids)
                histories[key] = [raw.Stored(comment_id, digest, run_id, source)]
                new_rows.append(row)
            else:
                history = histories[key]
                if outcome := "changed" if are_reverts else self._judge(version, history):
                    self._counts[f"rows_{outcome}"] += 1
                if outcome != "changed":
                    continue
                comment_id = history[0].comment_id
                history.append(raw.Stored(comment_id, digest, run_id, source))
            stored.append((run_id, comment_id, is_new, position, key, digest, *_stored_fields(row)))

        self._counts["rows_new"] += len(new_rows)
        if not are_reverts:
            self._count_fields("read", [version.row for version in batch])
        self._count_fields("new", new_rows)
        raw.insert(self._connection, stored)

    def _judge(self, version: _Version, history: list[raw.Stored]) -> str | None:
        """changed, unchanged or skipped; None if that has to wait for the source's end."""
        if self._reverts.pop(version.key, None):
            self._counts["rows_unchanged"] += 1
        latest = history[-1]
        is_repeat = latest.source_run_id == self._source_run_id
        if version.digest == latest.digest:
            return "skipped" if is_repeat else "unchanged"
        if all(version.digest != stored.digest for stored in history):
            has_other_text = bool((version.digest ^ latest.digest) & _TEXT_BITS)
            self.profile["ids_reused"] += is_repeat and has_other_text and bool(version.row.text)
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
    """Its lowest bits go by the text alone, which tells an edit from one more like."""
    # "3 hours ago" reads differently each night, and is no edit.
    fields = _undated_fields(row) if row.is_date_relative else _stored_fields(row)
    of_text = xxh3_64_intdigest((row.text or "").encode())
    return key_of(orjson.dumps(fields)) & ~_TEXT_BITS | of_text & _TEXT_BITS


def _naming_file(row: Row, name: str) -> Row:
    extra = orjson.loads(row.extra or "{}") | {raw.FILE_KEY: name}
    return row._replace(extra=orjson.dumps(extra).decode())
