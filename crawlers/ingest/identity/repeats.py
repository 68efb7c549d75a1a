"""Decides whether an id that recurs within a file is a repeat, an edit or a restarted count."""

from crawlers.ingest.identity.batch import Batch
from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import Votes, compare, is_same_comment
from db.queries.identity import IdHolder, StoredComment

# This is an earlier row of the batch, or the comment that an earlier batch has brought.
EarlierRow = BatchEntry | IdHolder


def find_repeats(batch: Batch, votes: Votes) -> dict[BatchEntry, EarlierRow]:
    """Maps each unmatched row to the earlier one that it repeats or edits, and adds to `votes`."""
    if not batch.has_repeated_ids:
        return {}
    earlier_rows = _earlier_rows(batch)
    batch.load_fingerprints(o.comment.key for o in earlier_rows.values() if isinstance(o, IdHolder))
    pairs = {}
    for entry, other in earlier_rows.items():
        if isinstance(other, BatchEntry):
            old = batch.fingerprint_of(other.row)
        else:
            old = batch.fingerprints[other.comment.key]
        pairs[entry] = old, batch.fingerprint_of(entry.row)
        is_known = entry.comment is None and entry.content_hash in _contents(other.comment)
        votes.add(is_known or compare(*pairs[entry]).bears_out_id)
    votes = votes.on_repeats()
    batch.numbering.can_resume &= votes.is_trusted

    def is_repeat(entry: BatchEntry, other: EarlierRow) -> bool:
        contents = _contents(other.comment)
        was_its_edit = len(contents) > 1 and entry.content_hash in contents
        return was_its_edit or is_same_comment(*pairs[entry], votes)

    return {e: other for e, other in earlier_rows.items() if not e.comment and is_repeat(e, other)}


def _earlier_rows(batch: Batch) -> dict[BatchEntry, EarlierRow]:
    """Maps each row whose id has come before to the row with its content, or else the last."""
    by_id: dict[bytes, EarlierRow] = dict(batch.seen_before)
    by_content: dict[tuple[bytes, int], EarlierRow] = {
        (id_key, content): holder
        for id_key, holder in batch.seen_before
        for content in _contents(holder.comment)
    }
    # An export may have a comment's newer version first.
    later = {entry.id_key: entry for entry in reversed(batch.entries) if entry.holder}
    found = {}
    for entry in batch.entries:
        content = entry.id_key, entry.content_hash
        other = by_content.get(content) or by_id.get(entry.id_key)
        if other := other or (None if entry.comment else later.get(entry.id_key)):
            found[entry] = other
        by_id[entry.id_key] = by_content[content] = entry
    return found


def _contents(comment: StoredComment | None) -> set[int]:
    return {version.content_hash for version in comment.versions} if comment else set()
