"""Defines a row that is being matched, and the hashes by which it is recognised."""

from dataclasses import dataclass

import orjson
from xxhash import xxh3_64_intdigest

from crawlers.records.rows import Row
from db.keys import TEXT_BITS
from db.queries import raw
from db.queries.identity import IdHolder, StoredComment

# A `Row` begins with the fields that are stored, in the order of their columns.
STORED_FIELDS, _UNDATED_FIELDS = len(raw.CONTENT | raw.DATE), len(raw.CONTENT)
_SIGN_BIT = 2**63


@dataclass(slots=True, eq=False)
class BatchEntry:
    position: int
    row: Row
    # This hashes its outlet, thread and id. Only the first comment with that id has it as its key.
    id_key: bytes
    digest: int
    content_hash: int
    # `Matcher` fills in the rest. `holder` is set if the row's id has led to its comment.
    comment: StoredComment | None = None
    holder: IdHolder | None = None
    numbering: int = 0


def hashes_of(row: Row) -> tuple[int, int]:
    """Returns the row's digest, which shows whether any field has changed, and its content hash.

    The content hash covers thread, author, minute and text, and finds a comment under another id.
    With an author and a date, only its lowest bits depend on the text, so that the hash of an edit
    lies close to the original's.
    """
    text, date, author = row.text or "", row.created_at, row.author
    of_text = xxh3_64_intdigest(text.encode())
    # "3 hours ago" reads differently each night, and is no edit.
    fields = row[: _UNDATED_FIELDS if row.is_date_relative else STORED_FIELDS]
    digest = xxh3_64_intdigest(orjson.dumps(fields)) & ~TEXT_BITS | of_text & TEXT_BITS

    if (stripped := text.strip()) is not text:
        of_text = xxh3_64_intdigest(stripped.encode())
    if date is None or row.is_date_relative:
        rest = f"{row.title}\0{of_text}"
    else:
        minute = (date.toordinal() * 24 + date.hour) * 60 + date.minute  # It is in UTC.
        rest = f"{minute}" if author else f"{minute}\0{of_text}"
    upper = xxh3_64_intdigest(f"{row.thread_external_id}\0{author}\0{rest}".encode())
    return digest - _SIGN_BIT, (upper & ~TEXT_BITS | of_text & TEXT_BITS) - _SIGN_BIT
