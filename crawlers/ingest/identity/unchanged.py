"""Matches the rows that have a comment's id and content, and counts each numbering's votes."""

from collections import Counter, defaultdict

from crawlers.ingest.identity.batch import HOLDERS_TO_COMPARE, Batch
from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.fingerprints import Fingerprint, compare, is_distinctive
from db.queries.identity import IdHolder


def match_unchanged(batch: Batch) -> None:
    if not batch.free:
        return
    contents = [(entry.id_key, entry.content_hash) for entry in batch.entries]
    exact: dict[tuple[bytes, int], tuple[IdHolder, ...]] = dict.fromkeys(contents, ())
    others: dict[bytes, list[IdHolder]] = defaultdict(list)
    for id_key, holder in batch.free:
        is_kept = False
        for version in holder.comment.versions:
            found = exact.get(content := (id_key, version.content_hash))
            if found is not None and not (found and found[-1] is holder):
                exact[content], is_kept = (*found, holder), True
        if is_kept:
            batch.votes[holder.numbering].kept += 1
        else:
            others[id_key].append(holder)
    matches = list(zip(batch.entries, map(exact.__getitem__, contents), strict=True))
    if others:
        _estimate_chance(batch)
        _vote_on(batch, others, [entry for entry, holders in matches if not holders])

    def rank(holder: IdHolder) -> tuple[bool, bool, int]:
        votes = batch.votes_on(holder)
        return votes.is_trusted, holder.numbering == batch.numbering.current, votes.kept

    # In an unrelated numbering, "Thanks" may have the same id by chance.
    related = {number for number, votes in batch.votes.items() if votes.is_related}
    for entry, holders in matches:
        for holder in sorted(holders, key=rank, reverse=True) if holders[1:] else holders:
            if holder.comment.id not in batch.matched_ids and (
                holder.numbering in related
                or batch.numbering.is_of_crawl
                or is_distinctive(batch.fingerprint_of(entry.row))
            ):
                batch.assign(entry, holder.comment, holder)
                break
    batch.remove_matched()


def _estimate_chance(batch: Batch) -> None:
    """Estimates how many comments would keep their content if the rows were shuffled."""
    rows = Counter(entry.content_hash for entry in batch.entries)
    for _, holder in batch.free:
        if (alike := rows[holder.comment.versions[-1].content_hash]) > 1:
            batch.votes[holder.numbering].by_chance += (alike - 1) / (len(batch.entries) - 1)


def _vote_on(batch: Batch, holders: dict[bytes, list[IdHolder]], entries: list[BatchEntry]) -> None:
    """Counts the votes of the comments whose id has not come with their content."""
    rows: dict[bytes, list[Fingerprint]] = defaultdict(list)
    for entry in entries:
        if entry.id_key in holders:
            rows[entry.id_key].append(batch.fingerprint_of(entry.row))
    batch.load_fingerprints(one.comment.key for id_key in rows for one in holders[id_key])
    for id_key, with_this_id in holders.items():
        for holder in with_this_id:
            verdicts = {
                compare(batch.fingerprints[holder.comment.key], new).bears_out_id
                for new in rows[id_key][:HOLDERS_TO_COMPARE]
            }
            batch.votes[holder.numbering].add(None if verdicts == {None} else True in verdicts)
