"""A numbering is a run of rows in which no id comes twice, such as one export that counts from 1.

A file that has grown goes on in its numbering. One that holds other comments under the same ids,
and one whose ids start again half way, begin a new one. Replies find their parents within theirs.
"""

from crawlers.ingest.identity.entries import BatchEntry
from crawlers.records.disk_map import key_of
from db.queries.identity import IdHolder, StoredComment

# A crawl's ids are the site's own, or have been made lasting by `crawlers.ingest.page_ids`.
OF_CRAWLS = 0
_UNDER_ITS_ID, _UNDER_ANOTHER_ID = 1, 2
_GROWTH = 100_000


def new_numbering(start: str, reuses_ids: bool) -> int:
    """Hashes where a numbering starts. The lowest bit records whether it reuses ids."""
    return key_of(start.encode()) & ~1 | reuses_ids


def reuses_ids(numbering: int) -> bool:
    """Whether other comments have had a numbering's ids, so that parents must lie within it."""
    return bool(numbering & 1)


class Numbering:
    """Tracks the numbering of one file or crawl, and the comments that it has brought so far."""

    def __init__(
        self, read: str | None, resumed: int | None = None, unchanged: int | None = None
    ) -> None:
        """`read` tells this read of a file from all others, and is None for a crawl.

        `resumed` is the numbering of a file that is continued from its last end. `unchanged` is
        that of an unchanged file which is read with other settings, so that its ids must hold.
        """
        self._read, self._resumed, self.unchanged = read, resumed, unchanged
        self.is_of_crawl, self.is_resumed = read is None, resumed is not None
        self.current = OF_CRAWLS if read is None else resumed if unchanged is None else unchanged
        # A file is continued from its end only if its earlier ids need not be matched again.
        self.can_resume = True
        # This says whether a comment has come under another id than it had.
        self.has_moves = False
        self._is_fixed = self.is_of_crawl
        # It is indexed by comment id, and takes a tenth of the memory of a set.
        self._seen = bytearray()

    def has_seen(self, comment_id: int) -> int:
        return self._seen[comment_id] if comment_id < len(self._seen) else 0

    def is_free(self, holder: IdHolder) -> bool:
        return holder.numbering != self._resumed and not self.has_seen(holder.comment.id)

    def has_seen_under_its_id(self, holder: IdHolder) -> bool:
        how = self.has_seen(holder.comment.id)
        return how == _UNDER_ITS_ID or (not how and holder.numbering == self._resumed)

    def assign(
        self,
        entries: list[BatchEntry],
        trusted: set[int],
        distrusted: set[int],
        holders: dict[tuple[bytes, int], StoredComment] | None,
        reuses_ids: bool,
    ) -> None:
        """Gives each entry its numbering, and notes that its comment has come.

        `holders` has the comments of earlier batches by id and numbering. It is None if none of
        these ids comes twice in the file.
        """
        current = None if self.current in distrusted and not self.is_of_crawl else self.current
        known = [
            (e, e.holder.numbering) for e in entries if e.holder and e.holder.numbering in trusted
        ]
        if current is None and known:
            current = known[0][1]
        if self.is_of_crawl:
            holders = None
        elif holders is not None:
            holders |= {(e.id_key, number): e.comment for e, number in known if e.comment}

        for entry in entries:
            comment, holder = entry.comment, entry.holder
            assert comment
            # In a file that is numbered anew, some comments keep their ids by chance.
            if holder and holder.numbering in trusted and not self._is_fixed:
                current = holder.numbering
            elif current is None or (
                holders is not None
                and holders.setdefault((entry.id_key, current), comment) is not comment
            ):
                current = new_numbering(f"{self._read} {entry.position} {comment.id}", reuses_ids)
                self._is_fixed = self.has_moves
                if holders is not None:
                    holders[entry.id_key, current] = comment
            entry.numbering, how = current, _UNDER_ITS_ID
            if comment.versions and comment.versions[0].external_id != entry.row.external_id:
                self.can_resume, how = False, how if holder else _UNDER_ANOTHER_ID
            if comment.id >= len(self._seen):
                self._seen.extend(bytes(comment.id - len(self._seen) + _GROWTH))
            self._seen[comment.id] = how
        self.current = current
