"""Finds the stored comment of each row in a batch, from the surest sign to the least sure."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from crawlers.identity.entries import Entry
from crawlers.identity.erased import Erased
from crawlers.identity.likeness import (
    Likeness,
    Votes,
    compare,
    is_distinctive,
    is_same_comment,
    is_signed,
    keeps_most_words,
)
from crawlers.identity.numbering import Numbering
from crawlers.identity.twins import Twins, is_copy
from crawlers.rows import Row
from db.keys import later_key
from db.queries import identity, raw
from db.queries.identity import Alias, Bearer, StoredComment

_UNIQUE_ID = re.compile(r"\d{15}|(?=.{12})(?:[a-z_-]*+\d++[a-z][a-z_-]*+){2}", re.I)
_BEARERS_TO_COMPARE = 20
_ALL_KEPT = Votes(kept=1)


class Matcher:
    """Matches the batches of one file, or of one crawl."""

    def __init__(
        self,
        connection: Connection,
        source: str,
        numbering: Numbering,
        likeness_of: Callable[[Row], Likeness],
        erased: Erased,
    ) -> None:
        self.connection, self.source, self.numbering = connection, source, numbering
        self.likeness_of, self.erased = likeness_of, erased
        self.twins = Twins(connection)
        # On the ids that come more than once in this file.
        self.repeats = Votes()
        # A file's last batch may be too short to judge by itself, so it starts from these.
        self.last_votes: dict[int, Votes] = {}
        self.is_copy = False

    def match(self, entries: list[Entry]) -> list[Entry]:
        """Gives each entry its comment, which has no versions if it is new. Drops the erased."""
        batch = _Batch(self, entries)
        batch.match_unchanged()
        batch.drop_erased_words()
        batch.match_renumbered()
        batch.match_edited()
        batch.drop_erased_ids()
        batch.add_the_rest()
        return batch.entries


class _Batch:
    def __init__(self, file: Matcher, entries: list[Entry]) -> None:
        self._file, self._connection, self._numbering = file, file.connection, file.numbering
        self.entries = entries
        self._comments: dict[bytes, StoredComment] = {}
        self._likenesses: dict[bytes, Likeness] = {}
        self._bearers = self._find_bearers()
        self._has_distinct_ids = len({entry.id_key for entry in entries}) == len(entries)
        self._free, not_free = self._numbering.free_and_others(self._bearers)
        # The comments that earlier batches of the file have brought under these ids.
        self._come_before = [
            (id_key, bearer)
            for id_key, bearer in not_free
            if self._numbering.has_come_under_its_id(bearer)
        ]
        # By comment id, the last entry that was matched with it.
        self._taken: dict[int, Entry] = {}
        self._votes: dict[int, Votes] = defaultdict(Votes)
        for number, votes in file.last_votes.items():
            if votes.kept + votes.changed > 2:
                self._votes[number] = Votes(kept=2) if votes.is_trusted else Votes(changed=2)
        file.last_votes = self._votes
        self._erased: list[Entry] = []
        self._open = entries

    def match_unchanged(self) -> None:
        """Matches the rows that have a comment's id and content, and takes the votes."""
        if not self._bearers:
            return
        contents = [(entry.id_key, entry.content_hash) for entry in self.entries]
        exact: dict[tuple[bytes, int], tuple[Bearer, ...]] = dict.fromkeys(contents, ())
        others: dict[bytes, list[Bearer]] = defaultdict(list)
        for id_key, bearer in self._free:
            is_kept = False
            for version in bearer.comment.versions:
                if (content := (id_key, version.content_hash)) in exact:
                    exact[content] += (bearer,)
                    is_kept = True
            if is_kept:
                self._votes[bearer.numbering].kept += 1
            else:
                others[id_key].append(bearer)
        matches = list(zip(self.entries, map(exact.__getitem__, contents), strict=True))
        if others:
            self._vote_on(others, [entry for entry, bearers in matches if not bearers])

        related = {number for number, votes in self._votes.items() if votes.is_related}
        for entry, found in matches:
            for bearer in sorted(found, key=self._standing, reverse=True) if found[1:] else found:
                if bearer.comment.id not in self._taken and (
                    bearer.numbering in related
                    or self._numbering.is_of_crawl
                    or is_distinctive(self._file.likeness_of(entry.row))
                ):
                    self._take(entry, bearer.comment, bearer)
                    break
        self._close()

    def drop_erased_words(self) -> None:
        erased = self._file.erased
        erased.look_up(self._open)
        if erased.has_marks:
            self._drop(set(filter(erased.has_words, self._open)))

    def match_renumbered(self) -> None:
        """Matches the rows whose content is stored under another id."""
        if self._numbering.is_of_crawl:
            return
        twins, likeness_of = self._file.twins, self._file.likeness_of
        if not (found := twins.of(self._open)):
            self._file.is_copy &= not self._open
            return
        expired = set(filter(self._file.erased.may_have_expired, self._open)) - found.keys()
        if (rest := [e for e in self._open if e not in expired]) and not self._numbering.is_resumed:
            contested = sum(entry.id_key in self._bearers for entry in rest)
            self._file.is_copy = is_copy(found, rest, contested, self._file.is_copy)
        if self._file.is_copy:
            self._drop(expired)
        chosen: dict[int, tuple[Entry, bytes]] = {}
        for entry, candidates in found.items():
            # An id that is trusted and names other words would otherwise make this an edit.
            is_swap = any(self._votes_on(one).is_trusted for one in self._free_bearers(entry))
            if self._file.is_copy or is_swap or is_signed(likeness_of(entry.row)):
                twin = candidates.first_free(entry, lambda n: n in chosen or self._is_taken(n))
                if twin:
                    chosen[twin.comment_id] = entry, twin.key
        self._load(key for _, key in chosen.values())
        for entry, key in chosen.values():
            self._take(entry, self._comments[key], None)
        self._numbering.has_moves |= bool(chosen)
        self._close()

    def match_edited(self) -> None:
        """Matches the rows that are a new version of a comment which no other row has matched."""
        contested = [e for e in self._open if e.id_key in self._bearers and self._free_bearers(e)]
        self._load_likenesses(b.comment for entry in contested for b in self._free_bearers(entry))
        # Several rewritten comments past the last known one are new ones under ids that came free.
        last = max(self._taken, default=0)
        past = {e for e in contested if all(b.comment.id > last for b in self._free_bearers(e))}
        for entry in contested:
            new, is_past = self._file.likeness_of(entry.row), entry in past and len(past) > 1
            needs_likeness = self._numbering.has_moves or is_past
            free = self._free_bearers(entry)
            fitting = [one for one in free if self._is_edit(entry, new, one, needs_likeness)]
            if fitting:
                best = max(fitting, key=lambda one: self._closeness(one, new))
                self._take(entry, best.comment, best)
        self._close()
        self._match_edited_under_another_id()

    def drop_erased_ids(self) -> None:
        """Drops what would be an edit of an erased comment."""

        def is_trusted(numbering: int) -> bool:
            is_sure = self._numbering.is_of_crawl or numbering == self._numbering.current
            return not self._numbering.has_moves and (is_sure or self._votes[numbering].is_trusted)

        if self._file.erased.has_marks:
            self._drop({e for e in self._open if self._file.erased.has_place(e, is_trusted)})

    def add_the_rest(self) -> None:
        """What is left repeats an earlier row of the file, or is a new comment."""
        repeated, erased = self._find_repeats(), self._file.erased
        new_ids = raw.new_comment_ids(self._connection, len(self._open) - len(repeated))
        for entry in self._open:
            if earlier := repeated.get(entry):
                entry.comment = earlier.comment
                continue
            comment_id, key = next(new_ids), entry.id_key
            if key in self._comments or (erased.has_marks and erased.has_id(entry)):
                key = later_key(key, comment_id)
            entry.comment = self._comments[key] = StoredComment(comment_id, key)
        trusted = {number for number, votes in self._votes.items() if votes.is_trusted}
        distrusted = {n for n, votes in self._votes.items() if votes.changed > 1} - trusted
        holders = None
        if self._come_before or not self._has_distinct_ids:
            holders = {(id_key, one.numbering): one.comment for id_key, one in self._come_before}
        reuses_ids = bool(distrusted) or self._file.repeats.changed > 1
        self._numbering.assign(self.entries, trusted, distrusted, holders, reuses_ids)
        erased.follow(self._erased, self._numbering.current)
        source = self._file.source
        aliases = {
            one.id: Alias(one.id, source, one.key, e.id_key, e.numbering, e.content_hash)
            for e in self.entries
            if (one := e.comment) and self._needs_alias(e, one)
        }
        identity.save_aliases(self._connection, aliases.values())

    def _needs_alias(self, entry: Entry, comment: StoredComment) -> bool:
        """Whether its id, in its numbering, would not lead to its comment as things stand."""
        for bearer in reversed(self._bearers.get(entry.id_key, ())):
            if bearer.numbering == entry.numbering:
                is_up_to_date = bearer.alias_hash in (None, entry.content_hash)
                return not (bearer.comment is comment and is_up_to_date)
        return comment.key != entry.id_key or bool(comment.versions)

    def _find_bearers(self) -> dict[bytes, list[Bearer]]:
        """By id key, the stored comments that have had it, the earliest first."""
        id_keys = [entry.id_key for entry in self.entries]
        self._load(id_keys)
        bearers = {k: [Bearer(one, one.versions[0].numbering)] for k, one in self._comments.items()}
        if identity.has_aliases(self._connection):
            hashes = (entry.content_hash for entry in self.entries)
            found = identity.aliases_of(self._connection, id_keys, hashes, self._numbering.current)
            self._load(alias.key for alias in found)
            for alias in found:
                bearer = Bearer(self._comments[alias.key], alias.numbering, alias.content_hash)
                bearers.setdefault(alias.id_key, []).append(bearer)
        return bearers

    def _vote_on(self, bearers: dict[bytes, list[Bearer]], entries: list[Entry]) -> None:
        """Takes the votes of the comments whose id has not come with their content."""
        rows: dict[bytes, list[Likeness]] = defaultdict(list)
        for entry in entries:
            if entry.id_key in bearers:
                rows[entry.id_key].append(self._file.likeness_of(entry.row))
        self._load_likenesses(one.comment for id_key in rows for one in bearers[id_key])
        for id_key, its_bearers in bearers.items():
            for bearer in its_bearers:
                said = {
                    compare(self._likenesses[bearer.comment.key], new).bears_out_id
                    for new in rows[id_key][:_BEARERS_TO_COMPARE]
                }
                self._votes[bearer.numbering].add(None if said == {None} else True in said)

    def _standing(self, bearer: Bearer) -> tuple[bool, bool, int]:
        votes = self._votes_on(bearer)
        return votes.is_trusted, bearer.numbering == self._numbering.current, votes.kept

    def _votes_on(self, bearer: Bearer) -> Votes:
        return _ALL_KEPT if self._numbering.is_of_crawl else self._votes[bearer.numbering]

    def _is_edit(self, entry: Entry, new: Likeness, bearer: Bearer, needs_likeness: bool) -> bool:
        """`needs_likeness` says that the ids are positions, so the row must speak for itself."""
        external_id, votes = entry.row.external_id, self._votes_on(bearer)
        is_own = bearer.comment.versions[0].source == self._file.source
        if external_id is None or (is_own and bearer.numbering == self._numbering.certain):
            return True
        old = self._likenesses[bearer.comment.key]
        if self._numbering.is_of_crawl or is_unique_id(external_id):
            return is_same_comment(old, new, votes, is_id_unique=True)
        if needs_likeness:
            found = compare(old, new)
            is_alike = found.bears_out_id is not False or keeps_most_words(old.text, new.text)
            return is_alike and is_same_comment(old, new, votes)
        if not votes.kept:
            # A correction that is sent by itself has no other rows to bear out its id.
            if len(self._bearers[entry.id_key]) > 1 or self._is_of_another_numbering(bearer):
                votes = Votes(changed=2)
            elif len(self.entries) == 1:
                votes = _ALL_KEPT
        return is_same_comment(old, new, votes)

    def _is_of_another_numbering(self, bearer: Bearer) -> bool:
        has_others = any(
            votes.kept or votes.changed
            for number, votes in self._votes.items()
            if number != bearer.numbering
        )
        return has_others or self._numbering.current not in (None, bearer.numbering)

    def _closeness(self, bearer: Bearer, new: Likeness) -> tuple[int, bool, int]:
        found = compare(self._likenesses[bearer.comment.key], new)
        return found.count(True), self._votes_on(bearer).is_trusted, bearer.comment.id

    def _match_edited_under_another_id(self) -> None:
        """The same author in the same second, and most of the words, make the same comment."""
        if self._numbering.is_of_crawl or not (self._numbering.has_moves or self._bearers):
            return
        signed = [
            entry
            for entry in self._open
            if entry.row.author and entry.row.created_at
            if self._numbering.has_moves or len(self._bearers.get(entry.id_key, ())) > 1
        ]
        found = self._file.twins.near(signed)
        self._load(twin.key for twins in found.values() for twin in twins)
        self._load_likenesses(self._comments[t.key] for twins in found.values() for t in twins)
        for entry, twins in found.items():
            free = {twin.key for twin in twins if not self._is_taken(twin.comment_id)}
            if len(free) == 1:
                comment, new = self._comments[free.pop()], self._file.likeness_of(entry.row)
                old = self._likenesses[comment.key]
                if compare(old, new).is_same_signature and (
                    comment.versions[-1].external_id == entry.row.external_id
                    or (self._numbering.has_moves and keeps_most_words(old.text, new.text))
                ):
                    self._take(entry, comment, None)
        self._close()

    def _find_repeats(self) -> dict[Entry, Entry | Bearer]:
        """For the open rows that repeat or edit an earlier row of the file, which one."""
        votes, likeness_of = self._file.repeats, self._file.likeness_of
        earlier_rows = self._earlier_rows()
        self._load_likenesses(o.comment for o in earlier_rows.values() if isinstance(o, Bearer))
        pairs = {}
        for entry, other in earlier_rows.items():
            is_row = isinstance(other, Entry)
            old = likeness_of(other.row) if is_row else self._likenesses[other.comment.key]  # type: ignore[union-attr]
            pairs[entry] = old, likeness_of(entry.row)
            is_known = entry.comment is None and _is_version(entry, other.comment)
            votes.add(is_known or compare(*pairs[entry]).bears_out_id)
        # One id that comes twice among many is a comment that was edited during the export.
        votes = _ALL_KEPT if votes.changed <= 1 else votes
        self._numbering.can_resume &= votes.is_trusted
        return {
            entry: other
            for entry, other in earlier_rows.items()
            if entry.comment is None
            and (
                is_same_comment(*pairs[entry], votes)
                or (_is_version(entry, other.comment) and _has_edits(other.comment))
            )
        }

    def _earlier_rows(self) -> dict[Entry, Entry | Bearer]:
        """For each row whose id has come before in the file, the likest such row or its comment."""
        by_id: dict[bytes, Entry | Bearer] = {}
        by_content: dict[tuple[bytes, int], Entry | Bearer] = {}
        for id_key, bearer in self._come_before:
            by_id[id_key] = bearer
            by_content |= {(id_key, one.content_hash): bearer for one in bearer.comment.versions}
        if not by_id and self._has_distinct_ids:
            return {}
        # An export may have a comment's newer version first.
        later = {entry.id_key: entry for entry in reversed(self.entries) if entry.bearer}
        found = {}
        for entry in self.entries:
            content = entry.id_key, entry.content_hash
            other = by_content.get(content) or by_id.get(entry.id_key)
            if other := other or (None if entry.comment else later.get(entry.id_key)):
                found[entry] = other
            by_id[entry.id_key] = by_content[content] = entry
        return found

    def _free_bearers(self, entry: Entry) -> list[Bearer]:
        bearers = self._bearers.get(entry.id_key, [])[-_BEARERS_TO_COMPARE:]
        return [
            b for b in bearers if b.comment.id not in self._taken and self._numbering.is_free(b)
        ]

    def _is_taken(self, comment_id: int) -> bool:
        return comment_id in self._taken or bool(self._numbering.has_come(comment_id))

    def _take(self, entry: Entry, comment: StoredComment, bearer: Bearer | None) -> None:
        entry.comment, entry.bearer = comment, bearer
        self._taken[comment.id] = entry

    def _close(self) -> None:
        self._open = [entry for entry in self._open if entry.comment is None]

    def _drop(self, gone: set[Entry]) -> None:
        if gone:
            self._erased += gone
            self.entries = [entry for entry in self.entries if entry not in gone]
            self._open = [entry for entry in self._open if entry not in gone]

    def _load(self, keys: Iterable[bytes]) -> None:
        if wanted := set(keys) - self._comments.keys():
            self._comments |= identity.comments_with(self._connection, wanted)

    def _load_likenesses(self, comments: Iterable[StoredComment]) -> None:
        """What a later version leaves out, such as a deleted comment's author, still counts."""
        if wanted := {comment.key for comment in comments} - self._likenesses.keys():
            for version in identity.versions_in_full(self._connection, wanted):
                key = version.pop("key")
                newer = self._file.likeness_of(Row(**version))
                self._likenesses[key] = self._likenesses.get(key, Likeness()).updated_by(newer)


def is_unique_id(external_id: str) -> bool:
    """Whether it is a long number, or letters and digits in turns. Nobody counts like that."""
    return bool(_UNIQUE_ID.search(external_id[:100]))


def _is_version(entry: Entry, comment: StoredComment | None) -> bool:
    return comment is not None and any(
        one.content_hash == entry.content_hash for one in comment.versions
    )


def _has_edits(comment: StoredComment | None) -> bool:
    return comment is not None and len({one.content_hash for one in comment.versions}) > 1
