"""Sorts the versions that release 0.1.0 stored under one id into the comments that they were.

It applies the rule in `crawlers.ingest.identity.fingerprints`. Rows that came unchanged were not
stored, so only their number can speak for a file's ids.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from crawlers.ingest.identity.batch import HOLDERS_TO_COMPARE
from crawlers.ingest.identity.content_matches import are_most
from crawlers.ingest.identity.fingerprints import (
    TRUSTED,
    Fingerprint,
    Votes,
    compare,
    is_brief,
    is_same_comment,
    is_signed,
    is_unique_id,
)


@dataclass(eq=False)
class RecoveredComment:
    versions: list[Any] = field(default_factory=list)  # Raw rows, the oldest first.
    fingerprint: Fingerprint = field(default_factory=Fingerprint)


class Restart(NamedTuple):
    """Names the revision from which on a version's file counts anew."""

    version: Any
    revision: int
    reuses_ids: bool


class Sorter:
    def __init__(self, fingerprint_of: Callable[[Any], Fingerprint]) -> None:
        self._fingerprint_of = fingerprint_of
        self.comments: list[RecoveredComment] = []
        self.restarts: list[Restart] = []
        self._by_id: dict[bytes, list[RecoveredComment]] = defaultdict(list)
        self._by_content: dict[tuple[str, int], list[RecoveredComment]] = defaultdict(list)

    def add_all(self, versions: Iterable[Any]) -> None:
        """They come in the order in which they were stored."""
        for _, of_file in groupby(versions, attrgetter("source_run_id", "file")):
            self._add_file(list(of_file))

    def _add_file(self, versions: list[Any]) -> None:
        first = versions[0]
        votes, repeats = self._vote(versions)
        come: set[RecoveredComment] = set()
        known = self._match_content(versions, votes, come)
        counts_anew = not (first.is_crawl or votes.is_trusted) and votes.changed > 1
        if counts_anew:
            self.restarts.append(Restart(first, first.first_of_file, reuses_ids=True))
        in_numbering: dict[bytes, RecoveredComment] = {}
        for version in versions:
            new = self._fingerprint_of(version)
            comment = known.get(version.id) or self._edited(version, new, votes, repeats, come)
            if comment is None:
                self.comments.append(comment := RecoveredComment())
            # Where the file as a whole has kept its ids, so have the comments that had this one.
            holders = [] if counts_anew else self._by_id.get(version.key, [])[-1:]
            holder = in_numbering.setdefault(version.key, next(iter(holders), comment))
            if holder is not comment and not first.is_crawl:
                self.restarts.append(Restart(version, version.id, repeats.changed > 1))
                in_numbering, counts_anew = {version.key: comment}, True
            come.add(comment)
            comment.versions.append(version)
            comment.fingerprint = comment.fingerprint.updated_by(new)
            for comments in (self._by_id[version.key], self._by_content[_content(version)]):
                if comment not in comments[-HOLDERS_TO_COMPARE:]:
                    comments.append(comment)

    def _vote(self, versions: list[Any]) -> tuple[Votes, Votes]:
        """Returns the votes on ids from earlier files, and on those that recur within this one."""
        first = versions[0]
        votes, repeats = Votes(kept=first.unchanged), Votes()
        before: dict[bytes, Fingerprint] = {}
        for version in versions:
            new = self._fingerprint_of(version)
            if version.key in before:
                repeats.add(compare(before[version.key], new).bears_out_id)
            elif holders := self._by_id.get(version.key):
                votes.add(compare(holders[-1].fingerprint, new).bears_out_id)
            before[version.key] = new
        if first.is_crawl or first.rows_read == 1 == (first.rows_before or 1):
            votes = TRUSTED
        elif votes.kept >= (first.rows_before or inf):
            # All of the file's earlier rows are still there, so these have been added to it.
            votes = Votes(changed=votes.changed).on_repeats()
        return votes, repeats.on_repeats()

    def _match_content(
        self, versions: list[Any], votes: Votes, come: set[RecoveredComment]
    ) -> dict[int, RecoveredComment]:
        """Returns, by revision, the known comments that have come again, under any id."""
        content_matches = Counter(len(self._by_content.get(_content(one), ())) for one in versions)
        brief = sum(is_brief(one.text) for one in versions if _content(one) in self._by_content)
        is_copy = are_most(content_matches[1], brief, content_matches[0] + content_matches[1])
        overwritten = {version.key for version in versions}
        found = {}
        for version in versions:
            is_sure = is_copy or is_signed(self._fingerprint_of(version))
            is_telling = not (is_brief(version.text) and votes.changed)
            for comment in self._by_content.get(_content(version), ()):
                place = comment.versions[-1].key
                # One that kept its place may have been in the file too, as a second comment.
                has_left = place in overwritten or self._by_id[place][-1] is not comment
                if comment not in come and (
                    (place == version.key and (is_sure or is_telling or votes.is_related))
                    or (has_left and (is_sure or votes.is_trusted) and not version.is_crawl)
                ):
                    found[version.id] = comment
                    come.add(comment)
                    break
        return found

    def _edited(
        self,
        version: Any,
        new: Fingerprint,
        votes: Votes,
        repeats: Votes,
        come: set[RecoveredComment],
    ) -> RecoveredComment | None:
        is_unique = version.is_crawl or is_unique_id(version.external_id or "")

        def fits(comment: RecoveredComment) -> bool:
            if comment not in come:
                return is_same_comment(comment.fingerprint, new, votes, is_unique)
            last = comment.versions[-1]
            is_above = (last.key, last.source_run_id) == (version.key, version.source_run_id)
            return is_above and is_same_comment(comment.fingerprint, new, repeats)

        def closeness(comment: RecoveredComment) -> tuple[int, bool, int]:
            last = comment.versions[-1]
            is_of_file = (last.source, last.file) == (version.source, version.file)
            return compare(comment.fingerprint, new).count(True), is_of_file, last.id

        holders = self._by_id.get(version.key, [])[-HOLDERS_TO_COMPARE:]
        holders = [comment for comment in holders if comment.versions[-1].key == version.key]
        if version.external_id is None:  # Its key is made of its content.
            return holders[-1] if holders else None
        return max(filter(fits, holders), key=closeness, default=None)


def _content(version: Any) -> tuple[str, int]:
    return version.outlet.casefold(), version.content_hash
