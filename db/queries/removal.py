"""Takes comments out of the tables that were made from them. Erasing and purging share this."""

from collections.abc import Iterable

from sqlalchemy import Connection

from db.connection import execute
from db.queries import snapshots
from db.queries.comments import regroup
from db.schema.tables import tables_with

# The caller lists the comments in a temporary table with the columns `id` and `key`.
GONE = "(SELECT id FROM gone)"


def remove_derived(connection: Connection, unless: str = "") -> None:
    """Deletes their rows from each table with a `comment_id`, unless its `info` has that key."""
    for statement in [
        f"""INSERT INTO words_to_uncount SELECT outlet, tokens FROM comments
            WHERE id IN {GONE} AND tokens IS NOT NULL
              AND revision <= (SELECT revision FROM progress WHERE step = 'word counts')""",
        f"""SELECT count_topics(id, ARRAY{GONE}, -1) FROM models
            WHERE kind = 'topics' AND state = 'current'""",
        *(
            f"DELETE FROM {table} WHERE comment_id IN {GONE}"
            for table in tables_with("comment_id", unless)
        ),
    ]:
        execute(connection, statement)
    groups = set(
        execute(connection, f"SELECT group_key FROM comments WHERE id IN {GONE}").scalars()
    )
    ungrouped = f"UPDATE comments SET group_key = NULL, duplicate_of = NULL WHERE id IN {GONE}"
    execute(connection, ungrouped)
    regroup(connection, groups)


def drop_vanished_words(connection: Connection, uncounted: Iterable[str] = ()) -> None:
    """Drops the words that no comment has any more from topics and other lists of words.

    Background text has words too, so only the `uncounted` ones can lose their vectors.
    """
    is_unused = "NOT EXISTS (SELECT FROM word_counts WHERE word_counts.word = listed.word)"
    execute(connection, f"DELETE FROM class_words listed WHERE {is_unused}")
    execute(
        connection,
        f"DELETE FROM word_vectors listed WHERE word = ANY(%(words)s) AND {is_unused}",
        words=list(uncounted),
    )
    tables = ["topics", *snapshots.tables_with(connection, "words")]
    lists = ["SELECT string_to_table(given_name, ', ') FROM topics"]
    lists += [f"SELECT unnest(words) FROM {table}" for table in tables]
    unused = f"SELECT word FROM ({' UNION '.join(lists)}) AS listed (word) WHERE {is_unused}"
    vanished = execute(connection, unused).scalars().all()
    kept = "ARRAY(SELECT word FROM unnest({}) AS word WHERE word <> ALL(%(vanished)s))".format
    for table in tables if vanished else []:
        changes = [f"words = {kept('words')}"]
        for name in ["name", *["given_name"] * (table == "topics")]:
            rest = f"""array_to_string({kept(f"string_to_array({name}, ', ')")}, ', ')"""
            changes.append(f"{name} = coalesce(nullif({rest}, ''), 'erased')")
        execute(connection, f"UPDATE {table} SET {', '.join(changes)}", vanished=vanished)
