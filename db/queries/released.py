"""The queries of `flows.upgrading`, on what release 0.1.0 has stored."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from itertools import islice, product
from typing import Any, NamedTuple, TypeVar

from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute, mapping
from db.queries import progress, raw, removal, snapshots
from db.queries.forgotten import EXPIRED
from db.queries.removal import GONE

Row = TypeVar("Row")

_ROWS_AT_ONCE = 10_000
_FILE = f"extra ->> '{raw.FILE_KEY}'"
_WITH_READ = "raw_comments r JOIN source_runs s ON s.id = r.source_run_id"
# Files do, and so do users' own spiders, which are the crawls that are not incremental.
_HAS_ANY_COLUMNS = "(NOT is_crawl OR profile ->> 'is_incremental' IN ('0', 'false') IS TRUE)"
_FIELDS = [name for name in raw.CONTENT | raw.DATE if name not in ("labels", "extra")]
_EDITED = [
    *("text", "tokens", "quoted_text", "language", "title", "author", "url", "rating", "extra"),
    *("created_at", "date_precision", "date_text", "deleted_at", "parent_key"),
]
_KEYS_TO_COMMENTS = """SELECT conrelid::regclass::text, quote_ident(attname)
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND conkey = ARRAY[attnum]
    WHERE confrelid = 'comments'::regclass AND conparentid = 0"""


class Reviewed(NamedTuple):
    id: int
    digest: int
    content_hash: int
    numbering: int
    external_id: str | None
    parent_external_id: str | None
    thread_external_id: str | None
    # These two are None if its `extra` stays as it is.
    kept: str | None
    withheld: str | None


class Move(NamedTuple):
    """Names the comment that a raw row is really a version of."""

    revision: int
    comment_id: int
    key: bytes
    is_new: bool


def as_row(stored: Any, make: Callable[..., Row]) -> Row:
    """Returns a raw row as its reader gave it, but for its labels and `extra`."""
    fields = {name: getattr(stored, name) for name in _FIELDS}
    fields["created_at"] = stored.created_at and stored.created_at.astimezone(UTC)
    return make(**fields)


def raw_rows(connection: Connection) -> Iterator[Any]:
    """Yields all raw rows, file by file."""
    with driver(connection).cursor("reviewing", row_factory=namedtuple_row, binary=True) as cursor:
        cursor.itersize = _ROWS_AT_ONCE
        yield from cursor.execute(
            f"""SELECT r.*, source, {_HAS_ANY_COLUMNS} AS has_any_columns, {_FILE} AS file
                FROM {_WITH_READ} ORDER BY source, file, r.id"""
        )


def first_of_prefixed_files(connection: Connection) -> list[tuple[str, str]]:
    query = """SELECT external_id, text FROM raw_comments
               WHERE external_id ~ '^[0-9a-f]{8}-[01]$' AND text IS NOT NULL"""
    return driver(connection).execute(query).fetchall()


def save_reviewed(connection: Connection, rows: Iterator[Reviewed]) -> None:
    """Saves them, and takes what is withheld out of `comments` and the snapshots."""
    execute(
        connection,
        """CREATE TEMP TABLE reviewed ON COMMIT DROP AS
           SELECT id, digest, content_hash, numbering, external_id, parent_external_id,
                  thread_external_id, extra AS kept, extra AS withheld
           FROM raw_comments WITH NO DATA""",
    )
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        copy_rows(connection, "reviewed", Reviewed._fields, batch)
    same = ", ".join(f"{name} = new.{name}" for name in Reviewed._fields[1:-2])
    for statement in [
        "ANALYZE reviewed",
        """INSERT INTO withheld_columns (comment_id, revision, extra)
           SELECT comment_id, id, withheld FROM reviewed JOIN raw_comments USING (id)
           WHERE withheld IS NOT NULL""",
        f"""UPDATE raw_comments r SET {same},
                extra = CASE WHEN withheld IS NULL THEN extra ELSE kept END
            FROM reviewed new WHERE new.id = r.id""",
        # Of an object, some keys may be left.
        """CREATE TEMP TABLE narrowed ON COMMIT DROP AS
           SELECT comment_id AS id, array_agg(DISTINCT name) AS names, coalesce(
               jsonb_object_agg(name, kept -> name ORDER BY revision) FILTER (WHERE kept ? name),
               '{}') AS rest
           FROM withheld_columns JOIN reviewed ON id = revision, jsonb_object_keys(extra) AS name
           GROUP BY 1""",
        *(
            f"""UPDATE {table} c SET extra = nullif((extra - names) || rest, '{{}}')
                FROM narrowed WHERE narrowed.id = c.id AND extra ?| names"""
            for table in ["comments", *snapshots.tables_with(connection, "extra")]
        ),
    ]:
        execute(connection, statement)
    for table in snapshots.tables_with(connection, "extra"):
        # A purged comment has no raw row left to go by.
        purged = f"""UPDATE {table} SET extra = nullif(extra - %(names)s::text[], '{{}}')
                     WHERE id IN (SELECT id FROM comments WHERE text IS NULL)"""
        execute(connection, purged, names=withheld_names(connection))


def withheld_names(connection: Connection) -> list[str]:
    query = "SELECT DISTINCT jsonb_object_keys(extra) FROM withheld_columns ORDER BY 1"
    return list(execute(connection, query).scalars())


def rejects_of_files(connection: Connection) -> Iterable[Any]:
    query = f"""SELECT r.id, source, row -> 'extra' ->> '{raw.FILE_KEY}' AS file, row
                FROM rejects r JOIN source_runs s ON s.id = source_run_id
                WHERE row ?| '{{extra, parent_id}}' AND {_HAS_ANY_COLUMNS}"""
    return execute(connection, query).all()


def save_reject(connection: Connection, reject_id: int, row: str) -> None:
    query = "UPDATE rejects SET row = %(row)s::jsonb WHERE id = %(id)s"
    execute(connection, query, row=row, id=reject_id)


def date_expired_marks(connection: Connection, retention_days: int | None) -> None:
    """What has expired was written before the retention period began."""
    dated = "UPDATE forgotten SET written_on = current_date - 1 - %(days)s WHERE about = %(age)s"
    execute(connection, dated, days=retention_days or 1, age=EXPIRED)


def sources_that_skipped_erased(connection: Connection) -> list[str]:
    """Some of what they skipped may only have had an erased comment's id."""
    query = "SELECT DISTINCT source FROM source_runs WHERE profile ->> 'skipped.forgotten' <> '0'"
    return list(execute(connection, query).scalars())


def read_again(connection: Connection, sources: Iterable[str]) -> None:
    """Blanks the hashes in their bookmarks, so that no file is found unchanged."""
    execute(
        connection,
        """UPDATE source_runs SET bookmark = (
               SELECT jsonb_object_agg(
                   key, jsonb_set(jsonb_set(value, '{0}', '""'), '{1, 2}', '""'))
               FROM jsonb_each(bookmark))
           WHERE source = ANY(%(sources)s)""",
        sources=list(sources),
    )


def versions_that_share_ids(connection: Connection) -> list[Any]:
    """Returns the raw rows of comments whose content has changed, and of any that have had it.

    `unchanged` is how many rows of its file came with each and were not stored, and `rows_before`
    how many the file had at the read before.
    """
    cursor = driver(connection).cursor(row_factory=namedtuple_row, binary=True)
    return cursor.execute(
        f"""WITH edited AS (
                SELECT comment_id FROM raw_comments GROUP BY 1
                HAVING min(content_hash) <> max(content_hash)
            ), involved AS (
                SELECT comment_id FROM raw_comments WHERE content_hash IN (
                    SELECT content_hash FROM raw_comments WHERE comment_id IN (TABLE edited))
            ), files AS (
                SELECT source_run_id, coalesce({_FILE}, '') AS name, count(*), min(id)
                FROM raw_comments GROUP BY 1, 2
            )
            SELECT r.id, r.comment_id, r.key, r.content_hash, r.source_run_id,
                   {", ".join(f"r.{name}" for name in _FIELDS)}, source, is_crawl, rows_read,
                   name AS file, files.min AS first_of_file,
                   coalesce((SELECT id_key FROM aliases WHERE comment_id = r.comment_id
                             AND numbering = r.numbering LIMIT 1), r.key) AS id_key,
                   greatest(least(rows_unchanged, (bookmark -> name ->> 2)::int8 - count), 0)
                       AS unchanged,
                   (SELECT coalesce((bookmark -> name ->> 2)::int8, rows_read) FROM source_runs
                    WHERE source = s.source AND id < s.id AND (name = '' OR bookmark ? name)
                    ORDER BY id DESC LIMIT 1) AS rows_before
            FROM {_WITH_READ}
            JOIN files ON (files.source_run_id, name) = (s.id, coalesce({_FILE}, ''))
            WHERE comment_id IN (TABLE involved) AND problem IS NULL AND NOT is_background
            ORDER BY r.id"""
    ).fetchall()


def number_anew(connection: Connection, restarts: Iterable[tuple[str, str, int, int]]) -> None:
    """Each is a source, a file, the revision from which on it counts anew, and the numbering."""
    execute(
        connection,
        """CREATE TEMP TABLE restarts (source text, file text, start int8, numbering int8)
           ON COMMIT DROP; CREATE INDEX ON restarts (source, file, start)""",
    )
    copy_rows(connection, "restarts", ["source", "file", "start", "numbering"], restarts)
    execute(
        connection,
        f"""UPDATE raw_comments r SET numbering = coalesce((
                SELECT numbering FROM restarts
                WHERE (source, file) = (s.source, coalesce({_FILE}, '')) AND start <= r.id
                ORDER BY start DESC LIMIT 1), 0)
            FROM source_runs s WHERE s.id = source_run_id AND r.numbering = 0
              AND source IN (SELECT source FROM restarts)""",
    )


@contextmanager
def moving(connection: Connection, moves: Iterable[Move]) -> Iterator[None]:
    """Makes new raw rows of these, for the caller to clean, and then hands on what they had."""
    execute(
        connection,
        """CREATE TEMP TABLE moves (revision int8, comment_id int8, key bytea, is_new bool)
           ON COMMIT DROP""",
    )
    copy_rows(connection, "moves", Move._fields, moves)
    others = ", ".join(["source_run_id", "position", "digest", "content_hash", "numbering"])
    others += "".join(f", {name}" for name in raw.CONTENT | raw.DATE)
    for statement in [
        """CREATE TEMP TABLE moved ON COMMIT DROP AS
           SELECT r.*, m.comment_id AS new_id, m.key AS new_key, m.is_new AS is_first, started_at,
                  c.split AS old_split
           FROM moves m JOIN raw_comments r ON r.id = revision
           JOIN source_runs s ON s.id = source_run_id JOIN runs ON runs.id = run_id
           LEFT JOIN comments c ON c.id = r.comment_id;
           CREATE INDEX ON moved (comment_id); ANALYZE moved""",
        "CREATE TEMP TABLE gone AS SELECT DISTINCT comment_id AS id, key FROM moved; ANALYZE gone",
        # Files and rules give theirs again.
        f"""CREATE TEMP TABLE given ON COMMIT DROP AS SELECT * FROM labels
            WHERE comment_id IN {GONE} AND origin NOT IN ('file', 'rule')""",
        """CREATE TEMP TABLE withheld ON COMMIT DROP AS SELECT new_id, revision, w.extra
           FROM withheld_columns w JOIN moved ON id = revision""",
    ]:
        execute(connection, statement)
    removal.remove_derived(connection)
    for statement in [
        # Users' foreign keys may point to these, so they are emptied and filled again as by edits.
        f"""UPDATE comments SET {", ".join(f"{name} = NULL" for name in _EDITED)}
            WHERE id IN {GONE}""",
        f"""INSERT INTO raw_comments (comment_id, key, is_new, {others})
            SELECT new_id, new_key, is_first, {others} FROM moved ORDER BY id""",
        "INSERT INTO withheld_columns (comment_id, revision, extra) TABLE withheld",
    ]:
        execute(connection, statement)
    progress.advance(connection, "validate", raw.last_revision(connection))
    yield
    _hand_on(connection)
    execute(connection, "DROP TABLE gone")


def numberings(connection: Connection) -> dict[int, int]:
    """Returns, during `moving`, the numberings of the raw rows by their old revisions."""
    return mapping(connection, "SELECT id, numbering FROM moved")


def _hand_on(connection: Connection) -> None:
    shown = """(SELECT new_id FROM moved WHERE moved.comment_id = {}
                ORDER BY CASE WHEN started_at <= {} THEN id END DESC NULLS LAST, id
                LIMIT 1)""".format
    statements = [
        # A model may have learned from it, so it must not come to be tested on it.
        """UPDATE comments c SET split = old_split FROM moved
           WHERE new_id = c.id AND is_first AND old_split <> c.split""",
        """UPDATE comments c SET parent_key = a.key FROM raw_comments r, aliases a
           WHERE r.comment_id = c.id AND r.is_new AND c.id NOT IN (SELECT new_id FROM moved)
             AND (a.id_key, a.numbering) = (c.parent_key, r.numbering)""",
        f"UPDATE given SET comment_id = {shown('given.comment_id', 'given.created_at')}",
        """INSERT INTO labels SELECT DISTINCT ON (comment_id, classifier, origin) * FROM given
           ORDER BY comment_id, classifier, origin, created_at DESC""",
    ]
    # An id under which only copies of other comments were stored goes, after what points to it.
    spare = "(SELECT id FROM gone EXCEPT SELECT new_id FROM moved)"
    for table, column in execute(connection, _KEYS_TO_COMMENTS).all():
        moved = shown(f"theirs.{column}", "now()")
        statements.append(f"UPDATE {table} theirs SET {column} = {moved} WHERE {column} IN {spare}")
    for statement in [*statements, f"DELETE FROM comments WHERE id IN {spare}"]:
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
    columns = [(table, "comment_id") for table in snapshots.tables_with(connection, "comment_id")]
    columns += product(snapshots.copies_of(connection, "comments"), ["id", "parent_id"])
    for schema, taken_at in snapshots.listed(connection):
        for table, column in (pair for pair in columns if pair[0].startswith(f"{schema}.")):
            moved = shown(f"frozen.{column}", "%(taken_at)s")
            query = f"UPDATE {table} frozen SET {column} = {moved} WHERE {column} IN {GONE}"
            execute(connection, query, taken_at=taken_at)
