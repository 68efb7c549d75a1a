"""An id that comes again within a file: a repeat, an edit, or a count that has started anew."""

from crawlers.ingest.identity.batch import Batch
from crawlers.ingest.identity.entries import Entry
from crawlers.ingest.identity.likeness import Votes, compare, is_same_comment
from db.queries.identity import Bearer, StoredComment

# An earlier row of the batch, or the comment that an earlier batch has brought.
Earlier = Entry | Bearer


def find_repeats(batch: Batch, votes: Votes) -> dict[Entry, Earlier]:
    """For the open rows that repeat or edit an earlier one, which. It adds to the file's votes."""
    if not batch.has_repeated_ids:
        return {}
    earlier_rows = _earlier_rows(batch)
    batch.load_likenesses(o.comment.key for o in earlier_rows.values() if isinstance(o, Bearer))
    pairs = {}
    for entry, other in earlier_rows.items():
        if isinstance(other, Entry):
            old = batch.likeness_of(other.row)
        else:
            old = batch.likenesses[other.comment.key]
        pairs[entry] = old, batch.likeness_of(entry.row)
        is_known = entry.comment is None and entry.content_hash in _contents(other.comment)
        votes.add(is_known or compare(*pairs[entry]).bears_out_id)
    votes = votes.on_repeats()
    batch.numbering.can_resume &= votes.is_trusted

    def is_repeat(entry: Entry, other: Earlier) -> bool:
        contents = _contents(other.comment)
        was_its_edit = len(contents) > 1 and entry.content_hash in contents
        return was_its_edit or is_same_comment(*pairs[entry], votes)

    return {e: other for e, other in earlier_rows.items() if not e.comment and is_repeat(e, other)}


def _earlier_rows(batch: Batch) -> dict[Entry, Earlier]:
    """For each row whose id has come before, the one with its content, or else the last."""
    by_id: dict[bytes, Earlier] = dict(batch.come_before)
    by_content: dict[tuple[bytes, int], Earlier] = {
        (id_key, content): bearer
        for id_key, bearer in batch.come_before
        for content in _contents(bearer.comment)
    }
    # An export may have a comment's newer version first.
    later = {entry.id_key: entry for entry in reversed(batch.entries) if entry.bearer}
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
