"""Recognises a file whose comments are stored already: it was renamed, or saved in another form."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from crawlers.ingest.identity.content_matches import are_most
from crawlers.ingest.identity.entries import hashes_of
from crawlers.ingest.identity.fingerprints import Fingerprint, is_brief, is_signed
from crawlers.records.rows import Row
from db.queries import identity, raw, sources

_ROWS_AT_ONCE = 1000
_MOST_MATCHES = 5


class Origin(NamedTuple):
    source: str
    outlet: str


def find_origin(connection: Connection, rows: Iterable[tuple[Row, int]]) -> Origin | None:
    """Finds the source that holds most of these rows, or most of whose comments are among them.

    Each row comes with the number of rows that it stands for.
    """
    of_files, until = sources.with_comments_from_files(connection), raw.last_revision(connection)
    found: Counter[Origin] = Counter()
    brief: Counter[str] = Counter()
    signed_sources, read, rows = set(), 0, iter(rows)

    def best_origin(sizes: Mapping[str, int]) -> Origin | None:
        for origin, _ in found.most_common():
            count = sum(n for other, n in found.items() if other.source == origin.source)
            expected = min(read, sizes.get(origin.source, read))
            is_signed_copy = origin.source in signed_sources and count * 2 > expected
            if is_signed_copy or are_most(count, brief[origin.source], expected):
                return origin
        return None

    while of_files and (batch := list(islice(rows, _ROWS_AT_ONCE))):
        by_content = {hashes_of(row)[1]: (row, weight) for row, weight in batch}
        read += sum(weight for _, weight in by_content.values())
        for content, content_matches in identity.content_matches(
            connection, by_content, until, _MOST_MATCHES
        ).items():
            row, weight = by_content[content]
            date = None if row.is_date_relative else row.created_at
            signed = is_signed(Fingerprint(row.author, date, row.date_precision))
            # A text that several people have written is no evidence.
            if signed or len({content_match.comment_id for content_match in content_matches}) == 1:
                origins = {
                    Origin(t.source, t.outlet) for t in content_matches if t.source in of_files
                }
                found.update(dict.fromkeys(origins, weight))
                brief.update({origin.source: weight for origin in origins if is_brief(row.text)})
                signed_sources |= {origin.source for origin in origins if signed}
        if origin := best_origin({}):
            return origin
    return best_origin(sources.stored_comments(connection)) if found else None
