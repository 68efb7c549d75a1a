"""Stores what crawls remember from night to night."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from psycopg.rows import dict_row
from sqlalchemy import Connection

from db.connection import driver, execute


class CrawledThread(NamedTuple):
    thread_id: str
    comment_ids: list[str]
    # These are no longer on the page. Those also among `comment_ids` are only out of view.
    deleted_ids: list[str]
    announced: int | None = None
    title_hash: int | None = None
    first_comment_at: datetime | None = None
    last_comment_at: datetime | None = None


def visits(connection: Connection, source: str, scope: str) -> list[dict[str, Any]]:
    """Returns the visits with their threads' counts, and deletes those of another scope."""
    stale = "DELETE FROM crawl_visits WHERE source = %(source)s AND scope <> %(scope)s"
    execute(connection, stale, source=source, scope=scope)
    rows = execute(
        connection,
        """SELECT v.state, cardinality(t.comment_ids), date_part('epoch', t.last_comment_at)
           FROM crawl_visits v LEFT JOIN crawl_threads t USING (source, thread_id)
           WHERE source = %(source)s ORDER BY v.id""",
        source=source,
    )
    return [
        json.loads(state) | {"comments": comments or 0, "last_comment_at": last_comment_at}
        for state, comments, last_comment_at in rows
    ]


def save_visits(
    connection: Connection, source: str, scope: str, visits: dict[tuple[str, str], dict[str, Any]]
) -> None:
    """Takes the visits by their kind and address."""
    driver(connection).cursor().executemany(
        """INSERT INTO crawl_visits (source, key, scope, thread_id, is_due, state)
           VALUES (%s, md5(%s), %s, %s, %s, %s)
           ON CONFLICT (source, key) DO UPDATE SET
               thread_id = excluded.thread_id, is_due = excluded.is_due, state = excluded.state""",
        [
            (source, json.dumps(key), scope, visit["thread_id"], visit["is_due"], json.dumps(visit))
            for key, visit in visits.items()
        ],
    )


def pages_waiting(connection: Connection, source: str) -> int:
    due = "SELECT count(*) FROM crawl_visits WHERE source = %(source)s AND is_due"
    return int(execute(connection, due, source=source).scalar_one())


def thread(connection: Connection, source: str, thread_id: str) -> CrawledThread:
    columns = ", ".join(CrawledThread._fields)
    query = f"SELECT {columns} FROM crawl_threads WHERE source = %s AND thread_id = %s"
    row = driver(connection).execute(query, [source, thread_id]).fetchone()
    return CrawledThread._make(row) if row else CrawledThread(thread_id, [], [])


def save_threads(
    connection: Connection, source: str, outlet: str, threads: Iterable[CrawledThread]
) -> None:
    columns = ", ".join(CrawledThread._fields)
    driver(connection).cursor().executemany(
        f"""INSERT INTO crawl_threads (source, outlet, {columns})
            VALUES (%s, %s, %s, %b, %b, %s, %s, %s, %s)
            ON CONFLICT (source, thread_id) DO UPDATE SET ({columns}) =
                ({", ".join(f"excluded.{name}" for name in CrawledThread._fields)})""",
        [(source, outlet, *thread) for thread in threads],
    )


def latest_versions(connection: Connection, keys: list[bytes]) -> list[dict[str, Any]]:
    """Returns the identifying fields of these comments, as they were last seen."""
    cursor = driver(connection).cursor(row_factory=dict_row, binary=True)
    return cursor.execute(
        """SELECT latest.* FROM unnest(%b::bytea[]) AS wanted (key), LATERAL (
               SELECT outlet, thread_external_id, external_id, parent_external_id, author, text,
                      created_at, date_precision, is_date_relative
               FROM raw_comments WHERE key = coalesce((
                   SELECT key FROM aliases WHERE (id_key, numbering) = (wanted.key, 0)
                   ORDER BY id DESC LIMIT 1), wanted.key)
               ORDER BY id DESC LIMIT 1
           ) AS latest""",
        [keys],
    ).fetchall()
