"""A numbering is a run of rows in which no id comes twice, such as one export that counts from 1.

A file that has grown goes on in its numbering. One that holds other comments under the same ids,
and one whose ids start again half way, begin a new one. Replies find their parents within theirs.
"""

from collections.abc import Mapping

from crawlers.identity.entries import Entry
from crawlers.scratch import key_of
from db.queries.identity import Bearer

# A crawl's ids are the site's own, or have been made lasting by `crawlers.web.identities`.
OF_CRAWLS = 0
_UNDER_ITS_ID, _UNDER_ANOTHER_ID = 1, 2


def new_numbering(start: str, reuses_ids: bool) -> int:
    """Names a numbering after where it starts. The lowest bit is for `reuses_ids` to read."""
    return key_of(start.encode()) & ~1 | reuses_ids


def reuses_ids(numbering: int) -> bool:
    """Whether other comments have had its ids, so that a parent outside it is a stranger."""
    return bool(numbering & 1)


class Numbering:
    """Follows the numbering of one file or crawl, and which comments have come in it so far."""

    def __init__(
        self, read: str | None, resumed: int | None = None, certain: int | None = None
    ) -> None:
        """`read` tells this read of a file from all others, and is None for a crawl.

        `resumed` is the numbering of a file that is read on from its last end. `certain` is that
        of a file which is unchanged and read with other settings, so that its ids must hold.
        """
        self._read, self._resumed, self.certain = read, resumed, certain
        self.is_of_crawl, self.is_resumed = read is None, resumed is not None
        self.current = OF_CRAWLS if read is None else resumed if certain is None else certain
        # A file is only read on from its end if the ids before that need no second look.
        self.can_resume = True
        # Whether a comment has come under another id than it had.
        self.has_moves = False
        self._has_begun_one = False
        self._come = bytearray()  # By comment id, which takes a tenth of the memory of a set.

    @property
    def has_seen_any(self) -> bool:
        return self.is_resumed or bool(self._come)

    def has_come(self, comment_id: int) -> int:
        return self._come[comment_id] if comment_id < len(self._come) else 0

    def is_free(self, bearer: Bearer) -> bool:
        return bearer.numbering != self._resumed and not self.has_come(bearer.comment.id)

    def has_come_under_its_id(self, bearer: Bearer) -> bool:
        how = self.has_come(bearer.comment.id)
        return how == _UNDER_ITS_ID or (not how and bearer.numbering == self._resumed)

    def assign(
        self,
        entries: list[Entry],
        bearers: Mapping[bytes, list[Bearer]],
        trusted: set[int],
        distrusted: set[int],
        has_repeats: bool,
    ) -> list[Entry]:
        """Gives each entry its numbering. Returns those whose comment needs an alias for its id."""
        current = None if self.current in distrusted and not self.is_of_crawl else self.current
        holders = {
            (id_key, one.numbering): one.comment
            for id_key, its in bearers.items()
            for one in filter(self.has_come_under_its_id, its)
        }
        known = [(e, e.bearer.numbering) for e in entries if e.bearer]
        known = [(entry, number) for entry, number in known if number in trusted]
        holders |= {
            (entry.id_key, number): entry.comment for entry, number in known if entry.comment
        }
        if current is None and known:
            current = known[0][1]

        renamed = []
        highest = max((entry.comment.id for entry in entries if entry.comment), default=0)
        self._come.extend(bytes(max(highest + 1 - len(self._come), 0)))
        for entry in entries:
            comment, bearer, id_key = entry.comment, entry.bearer, entry.id_key
            assert comment
            # In a file that is numbered anew, some comments keep their ids by chance.
            is_settled = self.is_of_crawl or (self._has_begun_one and self.has_moves)
            if bearer and bearer.numbering in trusted and not is_settled:
                current = bearer.numbering
            elif current is None or (
                holders.setdefault((id_key, current), comment) is not comment
                and not self.is_of_crawl
            ):
                start = f"{self._read} {entry.position} {comment.id}"
                current = new_numbering(start, reuses_ids=bool(distrusted) or has_repeats)
                holders[id_key, current], self._has_begun_one = comment, True
            entry.numbering = current
            has_moved = (
                bool(comment.versions) and comment.versions[0].external_id != entry.row.external_id
            )
            self._come[comment.id] = (
                _UNDER_ANOTHER_ID if has_moved and not bearer else _UNDER_ITS_ID
            )
            self.can_resume &= not has_moved
            if _needs_alias(entry, bearers.get(id_key)):
                renamed.append(entry)
        self.current = current
        return renamed


def _needs_alias(entry: Entry, bearers: list[Bearer] | None) -> bool:
    """Whether its id, in its numbering, would not lead to its comment as things stand."""
    assert entry.comment
    for bearer in reversed(bearers or ()):
        if bearer.numbering == entry.numbering:
            is_up_to_date = bearer.alias_hash in (None, entry.content_hash)
            return not (bearer.comment is entry.comment and is_up_to_date)
    return entry.comment.key != entry.id_key or bool(entry.comment.versions)
