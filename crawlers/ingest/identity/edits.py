"""Matches the rows that are a new version of a comment which no other row has matched."""

from collections import Counter

from crawlers.ingest.identity.batch import Batch
from crawlers.ingest.identity.content_matches import MatchFinder
from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import (
    DISTRUSTED,
    TRUSTED,
    Fingerprint,
    Votes,
    compare,
    is_same_comment,
    is_unique_id,
    keeps_most_words,
)
from db.queries.identity import IdHolder


def match_edited(batch: Batch, source: str) -> None:
    """Matches edited rows by their ids."""
    with_known_id = [
        e for e in batch.unmatched if e.id_key in batch.holders and batch.free_holders(e)
    ]
    batch.load_fingerprints(one.comment.key for e in with_known_id for one in batch.free_holders(e))
    # If several rows past the last known comment differ, they are new comments that reuse the ids.
    last = max(batch.matched_ids, default=0)
    past = {e for e in with_known_id if all(one.comment.id > last for one in batch.free_holders(e))}
    rows_with = Counter(entry.id_key for entry in batch.entries) if with_known_id else {}
    for entry in with_known_id:
        new = batch.fingerprint_of(entry.row)
        is_position = (
            batch.numbering.has_moves
            or rows_with[entry.id_key] > 1
            or (entry in past and len(past) > 1 and not entry.row.author)
        )
        fitting = [
            holder
            for holder in batch.free_holders(entry)
            if _is_certain(batch, entry, holder, source)
            or _is_edit(batch, entry, new, holder, is_position)
        ]
        if fitting:
            best = max(fitting, key=lambda one: _closeness(batch, one, new))
            batch.assign(entry, best.comment, best)
    batch.remove_matched()


def match_edited_by_author(batch: Batch, content_matches: MatchFinder) -> None:
    """Matches edited rows by author and time, where ids have moved or have been reused."""
    has_moves = batch.numbering.has_moves
    if batch.numbering.is_of_crawl or not (has_moves or batch.holders):
        return
    candidates = [
        entry
        for entry in batch.unmatched
        if entry.row.author and entry.row.created_at
        if has_moves or len(batch.holders.get(entry.id_key, ())) > 1
    ]
    found = content_matches.near(candidates)
    batch.load(keys := {content_match.key for near in found.values() for content_match in near})
    batch.load_fingerprints(keys)
    for entry, near in found.items():
        free = {
            content_match.key
            for content_match in near
            if not batch.is_matched(content_match.comment_id)
        }
        if len(free) == 1:
            comment = batch.comments[free.pop()]
            old, new = batch.fingerprints[comment.key], batch.fingerprint_of(entry.row)
            if compare(old, new).is_same_signature and (
                comment.versions[-1].external_id == entry.row.external_id
                or (has_moves and keeps_most_words(old.text, new.text))
            ):
                batch.assign(entry, comment)
    batch.remove_matched()


def _is_certain(batch: Batch, entry: BatchEntry, holder: IdHolder, source: str) -> bool:
    """Whether the row's key is made of its content, or its file has not changed at all."""
    is_own = holder.comment.versions[0].source == source
    return entry.row.external_id is None or (
        is_own and holder.numbering == batch.numbering.unchanged
    )


def _is_edit(
    batch: Batch, entry: BatchEntry, new: Fingerprint, holder: IdHolder, is_position: bool
) -> bool:
    old, votes = batch.fingerprints[holder.comment.key], batch.votes_on(holder)
    if batch.numbering.is_of_crawl or is_unique_id(entry.row.external_id or ""):
        return is_same_comment(old, new, votes, is_id_unique=True)
    if is_position:  # The id is a mere position, so the content has to resemble the comment's.
        is_alike = compare(old, new).bears_out_id is not False or keeps_most_words(
            old.text, new.text
        )
        return is_alike and is_same_comment(old, new, votes)
    return is_same_comment(old, new, votes if votes.kept else _votes_alone(batch, entry, holder))


def _votes_alone(batch: Batch, entry: BatchEntry, holder: IdHolder) -> Votes:
    """Returns the votes for a correction that comes with no known rows to confirm its id."""
    has_other_numbering = batch.numbering.current not in (None, holder.numbering) or any(
        votes.kept or votes.changed
        for number, votes in batch.votes.items()
        if number != holder.numbering
    )
    if has_other_numbering or len(batch.holders[entry.id_key]) > 1:
        return DISTRUSTED
    if len(batch.entries) > 1:
        return batch.votes_on(holder)
    # An export that counts anew, and has one comment so far, looks just like a correction.
    is_restart = entry.row.external_id in ("0", "1") and not batch.was_only_row(holder.comment)
    return batch.votes_on(holder) if is_restart else TRUSTED


def _closeness(batch: Batch, holder: IdHolder, new: Fingerprint) -> tuple[int, bool, int]:
    found = compare(batch.fingerprints[holder.comment.key], new)
    return found.count(True), batch.votes_on(holder).is_trusted, holder.comment.id
