"""Reads and writes topics, their curation, and the comments that have them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, insert, update

from db.connection import array, copy_rows, driver, execute
from db.queries import progress
from db.queries.progress import Backlog, Span
from db.schema.tables.topics import topics

# A hotel's answer to a review. In a forum, the thread's author talks about topics like anyone.
IS_RESPONSE = """(coalesce(c.author = t.author, false) AND (c.external_id ~ '-response$' IS TRUE
    OR EXISTS (SELECT FROM comments r WHERE r.thread_id = t.id AND r.rating IS NOT NULL)))"""
WITH_THREAD = "comments c LEFT JOIN threads t ON t.id = c.thread_id"
_ASSIGNMENT = ["model_id", "comment_id", "outlet", "week", "rating", "topic_ids", "weights"]


def sample_ids(connection: Connection, newest: int, others: int) -> list[int]:
    """Returns the newest training comments, and others by whole threads that change little."""
    drawn = [
        execute(connection, f"SELECT id FROM training_comments ORDER BY {order} LIMIT {count}")
        for order, count in {"id DESC": newest, "hashint8(coalesce(thread_id, id))": others}.items()
    ]
    return list(dict.fromkeys(each for ids in drawn for each in ids.scalars()))


def texts(connection: Connection, ids: Iterable[int]) -> list[Any]:
    """Returns rows of id, tokens, thread and language, without responses."""
    query = f"""SELECT c.id, tokens, coalesce(thread_id, -c.id), language FROM {WITH_THREAD}
                WHERE c.id = ANY(%s::bigint[]) AND NOT {IS_RESPONSE} ORDER BY 1"""
    return driver(connection).execute(query, [array(sorted(ids))]).fetchall()


def training_count(connection: Connection, after: int) -> int:
    query = "SELECT count(*) FROM training_comments WHERE revision > %(after)s"
    return int(execute(connection, query, after=after).scalar_one())


def known(connection: Connection) -> Sequence[Any]:
    """This includes those that are no longer found, since they may come back."""
    return execute(
        connection,
        """SELECT id, name, words, name <> given_name OR is_hidden OR merged_into IS NOT NULL
                  OR id IN (SELECT merged_into FROM topics) IS TRUE AS is_curated
           FROM topics ORDER BY is_found DESC, id""",
    ).all()


def dropped_words(connection: Connection) -> list[str]:
    return list(execute(connection, "SELECT word FROM dropped_words ORDER BY 1").scalars())


def add(connection: Connection, name: str) -> int:
    """Nobody sees it until it is published."""
    return int(
        connection.execute(
            insert(topics).values(name=name, given_name=name).returning(topics.c.id)
        ).scalar_one()
    )


def publish(connection: Connection, model_id: int, found: Mapping[int, dict[str, Any]]) -> None:
    """Shows the found topics, without a commit. One that the user has renamed keeps its name."""
    connection.execute(update(topics).values(is_found=False, is_new=False))
    for topic_id, values in found.items():
        name = values.pop("name")
        change = update(topics).where(topics.c.id == topic_id)
        connection.execute(change.values(is_found=True, **values))
        connection.execute(
            change.where(topics.c.name == topics.c.given_name).values(name=name, given_name=name)
        )
    execute(connection, "SELECT count_topics(%(id)s, NULL, 1)", id=model_id)


def forget_lost(connection: Connection, every: bool) -> None:
    """Topics that are no longer found may have come from erased comments."""
    execute(
        connection,
        """UPDATE topics SET words = '{}', is_found = false, given_name = 'erased',
               name = CASE name WHEN given_name THEN 'erased' ELSE name END
           WHERE %(every)s OR NOT is_found""",
        every=every,
    )


def changed_past(connection: Connection, step: str, batch_rows: int) -> Backlog:
    """Returns the comments that changed in any field, because counts go by date and rating."""
    rows = f"""SELECT id, octet_length(text) FROM raw_comments
               WHERE id > %(after)s AND id <= {progress.position(connection, "clean")}"""
    return progress.backlog(connection, rows, progress.position(connection, step), batch_rows)


def to_assign(connection: Connection, span: Span) -> list[Any]:
    """Returns rows of id, outlet, week, rating and tokens. An uncounted one has no tokens."""
    query = f"""SELECT c.id, c.outlet,
                       date_trunc('week', created_at AT TIME ZONE 'UTC')::date::text, rating,
                       CASE WHEN NOT {IS_RESPONSE} THEN tokens END
                FROM {WITH_THREAD}
                WHERE c.id IN (SELECT comment_id FROM raw_comments WHERE id > %s AND id <= %s)"""
    return driver(connection).execute(query, span).fetchall()


def assign(
    connection: Connection, model: Any, ids: list[int], rows: Iterable[Sequence[Any]]
) -> None:
    """Replaces the topics of the comments `ids`. A candidate is counted when it is published."""
    is_counted = model.state == "current"
    withdraw(connection, model.id, ids, is_counted)
    copy_rows(connection, "comment_topics", _ASSIGNMENT, ((model.id, *row) for row in rows))
    if is_counted:
        count = "SELECT count_topics(%(id)s, %(ids)s::bigint[], 1)"
        execute(connection, count, id=model.id, ids=array(ids))


def withdraw(connection: Connection, model_id: int, ids: list[int], is_counted: bool) -> None:
    given = {"id": model_id, "ids": array(ids)}
    if is_counted:
        execute(connection, "SELECT count_topics(%(id)s, %(ids)s::bigint[], -1)", **given)
    gone = (
        "DELETE FROM comment_topics WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::int8[])"
    )
    execute(connection, gone, **given)


def listed(connection: Connection) -> Sequence[Any]:
    query = """SELECT id, name, comments, is_new, array_to_string(words[:10], ' ') AS words
               FROM public.topics ORDER BY comments DESC, id"""
    return execute(connection, query).all()


def curate(connection: Connection, topic_id: int, **values: object) -> bool:
    """Says whether there is such a topic."""
    return (
        connection.execute(update(topics).where(topics.c.id == topic_id).values(values)).rowcount
        > 0
    )


def drop_word(connection: Connection, word: str) -> None:
    added = "INSERT INTO dropped_words VALUES (%(word)s) ON CONFLICT DO NOTHING"
    execute(connection, added, word=word)
