"""Rows on their way into Postgres, and the hashes by which they are known."""

from dataclasses import dataclass
from operator import attrgetter

import orjson
from xxhash import xxh3_64_intdigest

from crawlers.rows import Row
from crawlers.scratch import key_of
from db.keys import TEXT_BITS
from db.queries import raw
from db.queries.identity import Bearer, StoredComment

stored_fields = attrgetter(*raw.CONTENT, *raw.DATE)
_undated_fields = attrgetter(*raw.CONTENT)


@dataclass(slots=True, eq=False)
class Entry:
    position: int
    row: Row
    # Of its outlet, thread and id. Only the first comment with that id has this as its own key.
    id_key: bytes
    digest: int
    content_hash: int
    # The rest is for `Matcher` to fill in. `bearer` is set if its id has led to its comment.
    comment: StoredComment | None = None
    bearer: Bearer | None = None
    numbering: int = 0


def digest_of(row: Row) -> int:
    """A hash of all its fields, which shows whether any has changed."""
    # "3 hours ago" reads differently each night, and is no edit.
    fields = _undated_fields(row) if row.is_date_relative else stored_fields(row)
    of_text = xxh3_64_intdigest((row.text or "").encode())
    return key_of(orjson.dumps(fields)) & ~TEXT_BITS | of_text & TEXT_BITS
