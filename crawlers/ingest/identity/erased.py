"""Recognises an erased comment that comes again, by the hashes that `db.queries.erasure` keeps."""

import re
from collections.abc import Callable

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import Fingerprint
from crawlers.records.rows import Row
from db.keys import SHORT_TEXT, author_mark, place_mark, reject_mark, signature_mark, text_mark
from db.queries import forgotten
from db.queries.forgotten import EXPIRED, ON_REQUEST, Mark
from db.secret import Pseudonyms

_POSITION = re.compile(r"\D*\d{1,3}")


class ErasureFilter:
    def __init__(
        self,
        connection: Connection,
        pseudonyms: Pseudonyms,
        fingerprint_of: Callable[[Row], Fingerprint],
    ) -> None:
        self._connection, self._pseudonyms, self._fingerprint_of = (
            connection,
            pseudonyms,
            fingerprint_of,
        )
        self._has_any = forgotten.has_any(connection)
        self._marks: dict[bytes, list[Mark]] = {}
        self.has_marks = False  # This says whether the last look-up found any.
        # This is set for a site whose ids may be positions, which pass from an erased comment to
        # another.
        self.may_get_positions = False

    def without_authors(self, entries: list[BatchEntry]) -> list[BatchEntry]:
        """Drops the comments of erased authors, and takes those authors' names off threads."""
        if not self._has_any:
            return entries
        names = {name for e in entries for name in (e.row.author, e.row.thread_author) if name}
        marks = {author_mark(self._pseudonyms.of_stored(name)): name for name in names}
        gone = {marks[mark] for mark in forgotten.among(self._connection, list(marks))}
        for entry in entries:
            if entry.row.thread_author in gone:
                entry.row = entry.row._replace(thread_author=None)
        return [entry for entry in entries if entry.row.author not in gone]

    def look_up(self, entries: list[BatchEntry]) -> None:
        """Fetches the marks that the other methods need for these entries."""
        if self._has_any:
            marks = [
                mark
                for e in entries
                for mark in (
                    e.id_key,
                    _text_mark(e),
                    _place_mark(e),
                    _signature_mark(e),
                    reject_mark(e.digest),
                )
            ]
            self._marks = forgotten.among(self._connection, marks)
            self.has_marks = bool(self._marks)

    def has_id(self, entry: BatchEntry) -> bool:
        return entry.id_key in self._marks

    def has_text(self, entry: BatchEntry) -> bool:
        """Whether a row has the author and text of an erased comment, and is not a later one."""
        is_long = len(entry.row.text or "") >= SHORT_TEXT
        for mark in self._marks.get(_text_mark(entry), []):
            days = _days_later(entry, mark)
            if days is not None:
                is_same = days <= 1 or (is_long and mark.about != EXPIRED)
            else:  # An expired "Thanks" must not keep out all that follow.
                is_same = mark.about != EXPIRED or is_long or self.has_id(entry)
            if is_same:
                return True
        return reject_mark(entry.digest) in self._marks

    def may_have_expired(self, entry: BatchEntry) -> bool:
        """Whether a row has the text of an expired comment, and no date tells them apart."""
        marks = self._marks.get(_text_mark(entry), [])
        return any(_days_later(entry, mark) is None for mark in marks)

    def is_edit(self, entry: BatchEntry, is_trusted: Callable[[int], bool]) -> bool:
        """Whether a row is an edit of an erased comment. `is_trusted` judges a numbering."""
        author, external_id = entry.row.author, entry.row.external_id
        is_position = self.may_get_positions and _POSITION.fullmatch(external_id or "")
        for mark in self._marks.get(_place_mark(entry), []):
            days = _days_later(entry, mark)
            if mark.about == EXPIRED or days or (is_position and not author):
                continue
            if is_trusted(mark.numbering) or (author and days == 0):
                return True
        return False

    def has_signature(self, entry: BatchEntry) -> bool:
        """Whether an erased comment had the row's thread, author and time of day."""
        return any(mark.about != EXPIRED for mark in self._marks.get(_signature_mark(entry), []))

    def update_marks(self, entries: list[BatchEntry], numbering: int | None) -> None:
        """Records the ids and texts that erased comments come with, since either may change."""
        marks: dict[bytes, Mark] = {}
        for entry in entries:
            known = self._marks.get(_text_mark(entry)) or self._marks.get(_place_mark(entry), [])
            for mark in (one for one in known if one.about in ON_REQUEST):
                here = mark._replace(numbering=numbering or 0)
                marks |= {entry.id_key: here, _place_mark(entry): here}
                # A row without an author may be someone else's, whose text must not be kept out.
                if entry.row.author and self._fingerprint_of(entry.row).text:
                    marks[_text_mark(entry)] = mark._replace(numbering=0)
        forgotten.add(self._connection, marks)


def _text_mark(entry: BatchEntry) -> bytes:
    return text_mark(entry.row.author, entry.row.thread_external_id, entry.row.text)


def _place_mark(entry: BatchEntry) -> bytes:
    return place_mark(entry.id_key, entry.row.author)


def _signature_mark(entry: BatchEntry) -> bytes:
    return signature_mark(entry.content_hash)


def _days_later(entry: BatchEntry, mark: Mark) -> int | None:
    """Returns how many days after the erased comment a row was written, if both have a date."""
    date = None if entry.row.is_date_relative else entry.row.created_at
    return (date.date() - mark.written_on).days if date and mark.written_on else None
