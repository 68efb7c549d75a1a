"""Knows an erased comment when it comes again, by the hashes that `db.queries.erasure` has kept."""

import re
from collections.abc import Callable

from sqlalchemy import Connection

from crawlers.ingest.identity.entries import Entry
from crawlers.ingest.identity.likeness import Likeness
from crawlers.records.rows import Row
from db.keys import SHORT_TEXT, author_mark, place_mark, reject_mark, signature_mark, text_mark
from db.queries import forgotten
from db.queries.forgotten import EXPIRED, ON_REQUEST, Mark
from db.secret import Pseudonyms

_POSITION = re.compile(r"\D*\d{1,3}")


class Erased:
    def __init__(
        self, connection: Connection, pseudonyms: Pseudonyms, likeness_of: Callable[[Row], Likeness]
    ) -> None:
        self._connection, self._pseudonyms, self._likeness_of = connection, pseudonyms, likeness_of
        self._has_any = forgotten.has_any(connection)
        self._marks: dict[bytes, list[Mark]] = {}
        self.has_marks = False  # Whether the last look-up found any.
        # On such a site, an erased comment's id may pass to another.
        self.may_get_positions = False

    def without_authors(self, entries: list[Entry]) -> list[Entry]:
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

    def look_up(self, entries: list[Entry]) -> None:
        """Fetches what the other methods need to know of these."""
        if self._has_any:
            marks = [
                mark
                for e in entries
                for mark in (e.id_key, _words(e), _place(e), _signature(e), reject_mark(e.digest))
            ]
            self._marks = forgotten.among(self._connection, marks)
            self.has_marks = bool(self._marks)

    def has_id(self, entry: Entry) -> bool:
        return entry.id_key in self._marks

    def has_words(self, entry: Entry) -> bool:
        """Whether it says what an erased comment of its author said, and is not a later one."""
        is_long = len(entry.row.text or "") >= SHORT_TEXT
        for mark in self._marks.get(_words(entry), []):
            days = _days_later(entry, mark)
            if days is not None:
                is_same = days <= 1 or (is_long and mark.about != EXPIRED)
            else:  # An expired "Thanks" must not keep out all that follow.
                is_same = mark.about != EXPIRED or is_long or self.has_id(entry)
            if is_same:
                return True
        return reject_mark(entry.digest) in self._marks

    def may_have_expired(self, entry: Entry) -> bool:
        """Whether it has no date, and the words of a comment that has expired."""
        marks = self._marks.get(_words(entry), [])
        return any(_days_later(entry, mark) is None for mark in marks)

    def has_place(self, entry: Entry, is_trusted: Callable[[int], bool]) -> bool:
        """Whether it is an edit of an erased comment. `is_trusted` judges a numbering."""
        author, external_id = entry.row.author, entry.row.external_id
        is_position = self.may_get_positions and _POSITION.fullmatch(external_id or "")
        for mark in self._marks.get(_place(entry), []):
            days = _days_later(entry, mark)
            if mark.about == EXPIRED or days or (is_position and not author):
                continue
            if is_trusted(mark.numbering) or (author and days == 0):
                return True
        return False

    def has_signature(self, entry: Entry) -> bool:
        """Whether an erased comment had its thread, its author and its time of day."""
        return any(mark.about != EXPIRED for mark in self._marks.get(_signature(entry), []))

    def follow(self, entries: list[Entry], numbering: int | None) -> None:
        """Notes the ids and words that erased comments have come with, since either may change."""
        marks: dict[bytes, Mark] = {}
        for entry in entries:
            known = self._marks.get(_words(entry)) or self._marks.get(_place(entry), [])
            for mark in (one for one in known if one.about in ON_REQUEST):
                here = mark._replace(numbering=numbering or 0)
                marks |= {entry.id_key: here, _place(entry): here}
                # Without an author it may be a stranger's, whose words must not be kept out.
                if entry.row.author and self._likeness_of(entry.row).text:
                    marks[_words(entry)] = mark._replace(numbering=0)
        forgotten.add(self._connection, marks)


def _words(entry: Entry) -> bytes:
    return text_mark(entry.row.author, entry.row.thread_external_id, entry.row.text)


def _place(entry: Entry) -> bytes:
    return place_mark(entry.id_key, entry.row.author)


def _signature(entry: Entry) -> bytes:
    return signature_mark(entry.content_hash)


def _days_later(entry: Entry, mark: Mark) -> int | None:
    """Than the erased comment was written; None unless both have a date."""
    date = None if entry.row.is_date_relative else entry.row.created_at
    return (date.date() - mark.written_on).days if date and mark.written_on else None
