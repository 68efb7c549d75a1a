"""Matches the rows that have a comment's id and content, and counts each numbering's votes."""

from collections import Counter, defaultdict

from crawlers.ingest.identity.batch import BEARERS_TO_COMPARE, Batch
from crawlers.ingest.identity.entries import BatchEntry
from crawlers.ingest.identity.likeness import Likeness, compare, is_distinctive
from db.queries.identity import Bearer


def match_unchanged(batch: Batch) -> None:
    if not batch.free:
        return
    contents = [(entry.id_key, entry.content_hash) for entry in batch.entries]
    exact: dict[tuple[bytes, int], tuple[Bearer, ...]] = dict.fromkeys(contents, ())
    others: dict[bytes, list[Bearer]] = defaultdict(list)
    for id_key, bearer in batch.free:
        is_kept = False
        for version in bearer.comment.versions:
            found = exact.get(content := (id_key, version.content_hash))
            if found is not None and not (found and found[-1] is bearer):
                exact[content], is_kept = (*found, bearer), True
        if is_kept:
            batch.votes[bearer.numbering].kept += 1
        else:
            others[id_key].append(bearer)
    matches = list(zip(batch.entries, map(exact.__getitem__, contents), strict=True))
    if others:
        _estimate_chance(batch)
        _vote_on(batch, others, [entry for entry, bearers in matches if not bearers])

    def rank(bearer: Bearer) -> tuple[bool, bool, int]:
        votes = batch.votes_on(bearer)
        return votes.is_trusted, bearer.numbering == batch.numbering.current, votes.kept

    # In an unrelated numbering, "Thanks" may have the same id by chance.
    related = {number for number, votes in batch.votes.items() if votes.is_related}
    for entry, bearers in matches:
        for bearer in sorted(bearers, key=rank, reverse=True) if bearers[1:] else bearers:
            if bearer.comment.id not in batch.matched_ids and (
                bearer.numbering in related
                or batch.numbering.is_of_crawl
                or is_distinctive(batch.likeness_of(entry.row))
            ):
                batch.assign(entry, bearer.comment, bearer)
                break
    batch.remove_matched()


def _estimate_chance(batch: Batch) -> None:
    """Estimates how many comments would keep their content if the rows were shuffled."""
    rows = Counter(entry.content_hash for entry in batch.entries)
    for _, bearer in batch.free:
        if (alike := rows[bearer.comment.versions[-1].content_hash]) > 1:
            batch.votes[bearer.numbering].by_chance += (alike - 1) / (len(batch.entries) - 1)


def _vote_on(batch: Batch, bearers: dict[bytes, list[Bearer]], entries: list[BatchEntry]) -> None:
    """Counts the votes of the comments whose id has not come with their content."""
    rows: dict[bytes, list[Likeness]] = defaultdict(list)
    for entry in entries:
        if entry.id_key in bearers:
            rows[entry.id_key].append(batch.likeness_of(entry.row))
    batch.load_likenesses(one.comment.key for id_key in rows for one in bearers[id_key])
    for id_key, with_this_id in bearers.items():
        for bearer in with_this_id:
            verdicts = {
                compare(batch.likenesses[bearer.comment.key], new).bears_out_id
                for new in rows[id_key][:BEARERS_TO_COMPARE]
            }
            batch.votes[bearer.numbering].add(None if verdicts == {None} else True in verdicts)
