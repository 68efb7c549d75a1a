"""Removes comments with all that was made of them, and remembers that they are to stay gone."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection

from db.connection import copy_rows, driver, execute
from db.keys import author_mark, place_mark, text_mark
from db.queries import models, progress, snapshots
from db.queries.comments import regroup

_ROWS_AT_ONCE = 20_000
_GONE = "(SELECT id FROM gone)"
_LONG_AGO = "now() - make_interval(days => %(days)s)"
_EXPIRED = f"coalesce(created_at, first_seen_at) < {_LONG_AGO}"
_OLD_REJECT = rf"""(substring(row ->> 'created_at' FROM '^\d+-\d\d-\d\d') COLLATE "C"
    < to_char({_LONG_AGO}, 'YYYY-MM-DD') OR source_run_id IN (
        SELECT s.id FROM source_runs s JOIN runs r ON r.id = run_id
        WHERE started_at < {_LONG_AGO}))"""
_GIVEN_NAME = "given_name = CASE given_name WHEN name THEN new_name ELSE given_name END,"
_BY_MODEL = ("predictions", "comment_topics", "typical_comments")
_BY_COMMENT = (
    "comment_vectors",
    "sentence_vectors",
    "duplicate_buckets",
    "rule_matches",
    "label_queue",
)
REWRITTEN = (
    "raw_comments",
    "rejects",
    "comments",
    "comment_edits",
    "labels",
    *_BY_MODEL,
    *_BY_COMMENT,
)


class Target(NamedTuple):
    """Conditions on `raw_comments` and on `rejects`, with their parameters."""

    about: str
    raw_rows: str
    rejected_rows: str
    values: dict[str, object]
    author: str | None = None  # The pseudonym.
    source: str | None = None

    @classmethod
    def of_author(cls, name: str, pseudonym: str) -> "Target":
        is_theirs = "({0} = %(pseudonym)s OR lower({0}) = lower(%(name)s))".format
        values: dict[str, object] = {"name": name.strip(), "pseudonym": pseudonym}
        return cls("author", is_theirs("author"), is_theirs("row ->> 'author'"), values, pseudonym)

    @classmethod
    def of_comment(cls, comment_id: int) -> "Target":
        same = """(row ->> 'outlet', row ->> 'comment_id', coalesce(row ->> 'thread_id', '')) IN (
                      SELECT outlet, external_id, coalesce(thread_external_id, '')
                      FROM raw_comments WHERE comment_id = %(id)s)"""
        return cls("comment", "comment_id = %(id)s", same, {"id": comment_id})

    @classmethod
    def of_source(cls, name: str) -> "Target":
        its = "source_run_id IN (SELECT id FROM source_runs WHERE source = %(name)s)"
        return cls(f"source {name}", its, its, {"name": name}, source=name)

    @classmethod
    def of_age(cls, days: int) -> "Target":
        old = f"key IN (SELECT key FROM comments WHERE {_EXPIRED})"
        return cls("age", old, _OLD_REJECT, {"days": days})


def has_expired(connection: Connection, days: int) -> bool:
    query = f"""SELECT EXISTS (SELECT FROM comments WHERE {_EXPIRED})
                    OR EXISTS (SELECT FROM rejects WHERE {_OLD_REJECT})"""
    return bool(execute(connection, query, days=days).scalar())


def select(connection: Connection, target: Target) -> dict[str, int]:
    """Marks the target's rows for `erase`, until the transaction ends, and counts them."""
    execute(
        connection,
        f"""CREATE TEMP TABLE gone ON COMMIT DROP AS
            SELECT DISTINCT comment_id AS id, key FROM raw_comments WHERE {target.raw_rows}""",
        **target.values,
    )
    execute(
        connection,
        f"""CREATE TEMP TABLE gone_rejects ON COMMIT DROP AS
            SELECT id FROM rejects WHERE {target.rejected_rows}""",
        **target.values,
    )
    # A purged comment has lost its author everywhere else.
    for schema in snapshots.schemas(connection) if target.author else []:
        execute(
            connection,
            f"""INSERT INTO gone SELECT id, key FROM comments
                WHERE id IN (SELECT id FROM {schema}.comments WHERE {target.raw_rows})
                EXCEPT TABLE gone""",
            **target.values,
        )
    execute(connection, "ANALYZE gone")
    counted = {
        "comment": "gone",
        "label": f"labels WHERE comment_id IN {_GONE}",
        "rejected row": "gone_rejects",
    }
    if target.author:
        counted["thread's author field"] = f"threads WHERE {target.raw_rows}"
    return {
        what: execute(connection, f"SELECT count(*) FROM {rows}", **target.values).scalar_one()
        for what, rows in counted.items()
    }


def examples(connection: Connection, count: int) -> list[tuple[int, str, str]]:
    query = f"""SELECT id, outlet, left(text, 80) FROM comments WHERE id IN {_GONE}
                ORDER BY id DESC LIMIT {count}"""
    return driver(connection).execute(query).fetchall()


def erase(connection: Connection, target: Target, is_placeholder: Callable[[str], bool]) -> bool:
    """What `select` has marked, without a commit. Says whether a model may have learned from it."""
    _remember(connection, target, is_placeholder)
    groups = (
        execute(connection, f"SELECT group_key FROM comments WHERE id IN {_GONE}").scalars().all()
    )
    was_learned = execute(
        connection,
        f"""SELECT EXISTS (SELECT FROM comments WHERE id IN {_GONE} AND split = 'train')
                OR EXISTS (SELECT FROM background_texts WHERE id IN {_GONE})""",
    ).scalar_one()
    for statement in [
        f"""INSERT INTO words_to_uncount SELECT outlet, tokens FROM comments
            WHERE id IN {_GONE} AND tokens IS NOT NULL
              AND revision <= (SELECT revision FROM progress WHERE step = 'word counts')""",
        f"""SELECT count_topics(id, ARRAY{_GONE}, -1) FROM models
            WHERE kind = 'topics' AND state = 'current'""",
        *(f"DELETE FROM {table} WHERE comment_id IN {_GONE}" for table in _BY_MODEL + _BY_COMMENT),
        f"DELETE FROM background_texts WHERE id IN {_GONE}",
        "DELETE FROM raw_comments WHERE key IN (SELECT key FROM gone)",
        "DELETE FROM rejects WHERE id IN (TABLE gone_rejects)",
        # A thread's title goes with its last comment.
        f"""WITH erased AS (DELETE FROM comments WHERE id IN {_GONE} RETURNING thread_id)
            DELETE FROM threads t WHERE id IN (TABLE erased) AND NOT EXISTS (
                SELECT FROM comments c LEFT JOIN gone USING (id)
                WHERE c.thread_id = t.id AND gone.id IS NULL)""",
    ]:
        execute(connection, statement)
    regroup(connection, set(groups))
    if target.author:
        _unname_threads(connection, target)
    if target.source:
        _reset_source(connection, target.source)
    for schema in snapshots.schemas(connection):
        _erase_from_snapshot(connection, schema, target)
    return bool(was_learned)


def _remember(
    connection: Connection, target: Target, is_placeholder: Callable[[str], bool]
) -> None:
    """By identity, and by author and text, since a new export may number its rows anew.

    A placeholder says nothing: everyone's deleted comments have that text.
    """
    execute(connection, "CREATE TEMP TABLE marks (mark bytea) ON COMMIT DROP")
    rows = """SELECT author, thread_external_id, text, key FROM raw_comments
              WHERE key IN (SELECT key FROM gone)"""
    with driver(connection).cursor("erased") as cursor:
        cursor.execute(rows)
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            marks = [place_mark(key, author) for author, *_, key in batch]
            marks += [text_mark(*row[:3]) for row in batch if row[2] and not is_placeholder(row[2])]
            copy_rows(connection, "marks", {"mark": "bytea"}, zip(filter(None, marks)))
    if target.author:
        copy_rows(connection, "marks", {"mark": "bytea"}, [(author_mark(target.author),)])
    execute(
        connection,
        """INSERT INTO forgotten
           SELECT mark, %(about)s FROM (TABLE marks UNION SELECT key FROM gone) AS every
           ON CONFLICT (mark) DO UPDATE SET about = excluded.about
           WHERE forgotten.about ~ '^source'""",
        about=target.about,
    )


def _unname_threads(connection: Connection, target: Target) -> None:
    as_threads = target.raw_rows.replace("author", "thread_author")
    of_rejects = target.rejected_rows.replace("author", "thread_author")
    for statement in (
        f"UPDATE threads SET author = NULL WHERE {target.raw_rows}",
        f"UPDATE raw_comments SET thread_author = NULL WHERE {as_threads}",
        f"UPDATE rejects SET row = row - 'thread_author' WHERE {of_rejects}",
    ):
        execute(connection, statement, **target.values)


def _reset_source(connection: Connection, source: str) -> None:
    for statement in (
        "DELETE FROM crawl_visits WHERE source = %(name)s",
        "DELETE FROM crawl_threads WHERE source = %(name)s",
        "UPDATE source_runs SET bookmark = NULL WHERE source = %(name)s",
        "DELETE FROM outlets WHERE NOT EXISTS (SELECT FROM comments WHERE outlet = name)",
    ):
        execute(connection, statement, name=source)


def _erase_from_snapshot(connection: Connection, schema: str, target: Target) -> None:
    for table in ("labels", "predictions", "comment_topics"):
        execute(connection, f"DELETE FROM {schema}.{table} WHERE comment_id IN {_GONE}")
    execute(connection, f"DELETE FROM {schema}.comments WHERE id IN {_GONE}")
    execute(
        connection,
        f"DELETE FROM {schema}.threads t WHERE NOT EXISTS (SELECT FROM threads WHERE id = t.id)",
    )
    if target.author:
        unnamed = f"UPDATE {schema}.threads SET author = NULL WHERE {target.raw_rows}"
        execute(connection, unnamed, **target.values)


def drop_vanished_words(connection: Connection) -> None:
    """From lists of words, those that no comment has any more."""
    is_used = "EXISTS (SELECT FROM word_counts w WHERE w.word = {})".format
    execute(connection, f"DELETE FROM class_words c WHERE NOT {is_used('c.word')}")
    for table in ["topics", *(f"{schema}.topics" for schema in snapshots.schemas(connection))]:
        execute(
            connection,
            f"""WITH vanished AS (
                    SELECT id, array_agg(one) AS gone FROM {table}, unnest(words) AS one
                    WHERE NOT {is_used("one")} GROUP BY id
                ), renamed AS (
                    SELECT id, gone, coalesce((
                        SELECT string_agg(part, ', ') FROM string_to_table(name, ', ') AS part
                        WHERE part <> ALL(gone)), 'erased') AS new_name
                    FROM vanished JOIN {table} USING (id)
                )
                UPDATE {table} t SET name = new_name, {_GIVEN_NAME * (table == "topics")}
                    words = ARRAY(SELECT one FROM unnest(words) AS one WHERE one <> ALL(gone))
                FROM renamed WHERE renamed.id = t.id""",
        )


def allow_again(connection: Connection, source: str) -> int:
    _reset_source(connection, source)
    lifted = "DELETE FROM forgotten WHERE about = %(about)s"
    return execute(connection, lifted, about=Target.of_source(source).about).rowcount


def among(connection: Connection, marks: list[bytes]) -> set[bytes]:
    """Those that were forgotten."""
    query = "SELECT mark FROM forgotten WHERE mark = ANY(%b::bytea[])"
    return {mark for (mark,) in driver(connection).execute(query, [marks])}


def has_any(connection: Connection) -> bool:
    return bool(execute(connection, "SELECT EXISTS (SELECT FROM forgotten)").scalar())


def call_for_retraining(connection: Connection) -> None:
    """Every model there is counts as tainted. Those that nothing uses lose their weights now."""
    newest = execute(connection, "SELECT coalesce(max(id), 0) FROM models").scalar_one()
    progress.advance(connection, models.TAINTED_UP_TO, newest)
    execute(connection, "UPDATE classifiers SET pinned_model_id = NULL")
    execute(connection, "UPDATE models SET state = 'declined' WHERE state = 'candidate'")
    models.prune(connection)
