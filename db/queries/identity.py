"""Finds stored comments by the ids that they have had, and by their content.

The first comment to come with an id has that id's key as its own. Any other comment that has come
with it, and any comment that has come again under another id, is listed in `aliases`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from psycopg.rows import dict_row
from sqlalchemy import Connection

from db.connection import array, driver, execute
from db.keys import TEXT_BITS

_MOST_NEAR_BY = 20
# Keys come as one string, which psycopg need not adapt item by item. The planner cannot see how
# long such an array is, and so walks the index, whatever its statistics of a growing table say.
_KEYS = """ARRAY(SELECT substr(%(keys)b, start, 16)
                 FROM generate_series(1, length(%(keys)b), 16) AS start)"""


class Version(NamedTuple):
    """Holds one raw row of a comment."""

    digest: int
    content_hash: int
    numbering: int
    source_run_id: int
    source: str
    external_id: str | None
    parent_external_id: str | None


@dataclass(slots=True, eq=False)
class StoredComment:
    id: int
    key: bytes
    versions: list[Version] = field(default_factory=list)  # The oldest comes first.


class IdHolder(NamedTuple):
    """Holds a comment that has had an id, and the numbering in which it had it."""

    comment: StoredComment
    numbering: int
    alias_hash: int | None = None  # It is None for the id that the comment's own key is made of.


class Alias(NamedTuple):
    comment_id: int
    source: str
    key: bytes
    id_key: bytes
    numbering: int
    content_hash: int


class ContentMatch(NamedTuple):
    """Holds a version that has the content of a row."""

    comment_id: int
    key: bytes
    outlet: str
    created_at: datetime | None
    source: str


def comments_with(connection: Connection, keys: Iterable[bytes]) -> dict[bytes, StoredComment]:
    rows = driver(connection).execute(
        f"""SELECT key, comment_id, {", ".join(Version._fields)}
            FROM raw_comments r JOIN source_runs s ON s.id = r.source_run_id
            WHERE key = ANY({_KEYS}) ORDER BY r.id""",
        {"keys": b"".join(keys)},
        binary=True,
    )
    found: dict[bytes, StoredComment] = {}
    for row in rows.fetchall():
        version = tuple.__new__(Version, row[2:])  # This is twice as fast as `_make`.
        if (key := row[0]) in found:
            found[key].versions.append(version)
        else:
            found[key] = StoredComment(row[1], key, [version])
    return found


def has_aliases(connection: Connection) -> bool:
    return bool(execute(connection, "SELECT EXISTS (SELECT FROM aliases)").scalar())


def aliases_of(
    connection: Connection, id_keys: list[bytes], hashes: Iterable[int], numbering: int | None
) -> list[Alias]:
    """Returns those with these ids, in this numbering and in any where an id has its hash.

    Every file of a thousand may have an id 1. Of the other numberings, one stands for all.
    """
    columns = ", ".join(f"a.{name}" for name in Alias._fields)
    rows = driver(connection).execute(
        f"""WITH wanted (id_key, hash) AS (SELECT * FROM unnest(%b::bytea[], %s::bigint[])),
            ids AS (SELECT DISTINCT id_key FROM wanted),
            numberings AS MATERIALIZED (
                SELECT a.numbering FROM wanted w, LATERAL (
                    SELECT numbering FROM aliases
                    WHERE (id_key, content_hash) = (w.id_key, w.hash) OFFSET 0) AS a
                UNION SELECT %s::bigint
            )
            SELECT {columns} FROM (
                SELECT a.* FROM ids, LATERAL (
                    SELECT * FROM aliases WHERE id_key = ids.id_key
                      AND numbering = ANY(ARRAY(TABLE numberings)) OFFSET 0) AS a
                UNION SELECT a.* FROM ids,
                    LATERAL (SELECT * FROM aliases WHERE id_key = ids.id_key LIMIT 1) AS a
            ) AS a ORDER BY a.id""",
        [id_keys, array(hashes), numbering],
        binary=True,
    )
    return list(map(Alias._make, rows.fetchall()))


def save_aliases(connection: Connection, aliases: Collection[Alias]) -> None:
    """A comment keeps one alias for each source: the latest."""
    if aliases:
        driver(connection).execute(
            f"""INSERT INTO aliases ({", ".join(Alias._fields)})
                SELECT * FROM unnest(%b::int8[], %b::text[], %b::bytea[], %b::bytea[],
                                     %b::int8[], %b::int8[])
                ON CONFLICT (comment_id, source) DO UPDATE SET id = DEFAULT,
                    id_key = excluded.id_key, numbering = excluded.numbering,
                    content_hash = excluded.content_hash""",
            list(map(list, zip(*aliases, strict=True))),
        )


def content_matches(
    connection: Connection, hashes: Iterable[int], until: int, most: int | None = None
) -> dict[int, list[ContentMatch]]:
    """Returns, by content hash, up to `most` versions that have it, among the revisions so far."""
    # Few rows have any, and one walk through the index finds out which.
    stored = """SELECT DISTINCT content_hash FROM raw_comments
                WHERE content_hash = ANY(ARRAY(SELECT unnest(%(hashes)s::bigint[])))"""
    found = execute(connection, stored, hashes=array(hashes)).scalars().all()
    return _content_matches(connection, found, "= wanted", until, most) if found else {}


def near_content_matches(
    connection: Connection, hashes: Iterable[int], until: int
) -> dict[int, list[ContentMatch]]:
    """Returns, by content hash, versions with the same thread, author and minute, and any text."""
    near = f"BETWEEN wanted & ~{TEXT_BITS}::bigint AND wanted | {TEXT_BITS}"
    return _content_matches(connection, hashes, near, until, _MOST_NEAR_BY)


def _content_matches(
    connection: Connection, hashes: Iterable[int], condition: str, until: int, most: int | None
) -> dict[int, list[ContentMatch]]:
    rows = driver(connection).execute(
        f"""SELECT wanted, comment_id, key, r.outlet, created_at, source
            FROM unnest(%s::bigint[]) AS wanted, LATERAL (
                SELECT * FROM raw_comments WHERE content_hash {condition} AND id + 0 <= %s
                  AND problem IS NULL LIMIT %s OFFSET 0) AS r
            JOIN source_runs s ON s.id = r.source_run_id ORDER BY comment_id""",
        [array(hashes), until, most],
        binary=True,
    )
    found = defaultdict(list)
    for row in rows.fetchall():
        found[row[0]].append(ContentMatch._make(row[1:]))
    return found


def versions_in_full(connection: Connection, keys: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Yields the key, author, date and text of each version of these comments, the oldest first."""
    cursor = driver(connection).cursor(row_factory=dict_row, binary=True)
    yield from cursor.execute(
        f"""SELECT key, author, text, created_at, date_precision, is_date_relative
            FROM raw_comments WHERE key = ANY({_KEYS}) ORDER BY id""",
        {"keys": b"".join(keys)},
    )


def parent_keys(
    connection: Connection, id_keys: list[bytes], numberings: list[int], are_taken: list[bool]
) -> list[bytes | None]:
    """Returns the key of each reply's parent: the comment with that id in the same numbering.

    A reply is given by its parent's id key, its numbering, and whether that reuses ids. If it
    does, the first comment to have had the parent's id may be a stranger.
    """
    rows = driver(connection).execute(
        """SELECT coalesce(
               (SELECT key FROM aliases a WHERE (a.id_key, a.numbering) = (w.id_key, w.numbering)
                ORDER BY id DESC LIMIT 1),
               CASE WHEN NOT was_taken OR EXISTS (
                   SELECT FROM raw_comments r
                   WHERE (key, r.numbering) = (id_key, w.numbering) AND is_new
               ) THEN id_key END)
           FROM unnest(%b::bytea[], %b::int8[], %b::bool[]) WITH ORDINALITY
               AS w (id_key, numbering, was_taken, place) ORDER BY place""",
        [id_keys, numberings, are_taken],
        binary=True,
    )
    return [key for (key,) in rows]
