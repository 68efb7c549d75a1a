"""Erases what is left of comments that their source has deleted."""

from sqlalchemy import Connection

from db.connection import array, execute
from db.queries.comments import regroup

_DELETED = "FROM comments WHERE deleted_at IS NOT NULL AND text IS NOT NULL"
_STEPS = [
    """INSERT INTO words_to_uncount SELECT outlet, tokens FROM comments WHERE id = ANY({ids})
       AND revision <= (SELECT revision FROM progress WHERE step = 'word counts')""",
    """UPDATE raw_comments SET text = '[deleted]', title = NULL, author = NULL, extra = NULL
       WHERE key IN (SELECT key FROM comments WHERE id = ANY({ids}))
         AND id <= (SELECT revision FROM progress WHERE step = 'clean')""",
    *(
        f"DELETE FROM {table} WHERE comment_id = ANY({{ids}})"
        for table in (
            "comment_edits",
            "labels",
            "comment_vectors",
            "sentence_vectors",
            "duplicate_buckets",
        )
    ),
    "SELECT count_topics(id, {ids}, -1) FROM models WHERE kind = 'topics' AND state = 'current'",
    """DELETE FROM comment_topics WHERE comment_id = ANY({ids})
       AND model_id IN (SELECT id FROM models WHERE kind = 'topics')""",
    """UPDATE predictions SET label = NULL, probability = NULL, is_accepted = false,
           reason = 'deleted', is_out_of_fold = false, reading = NULL
       WHERE model_id IN (SELECT id FROM models WHERE kind = 'classifier')
         AND comment_id = ANY({ids})""",
    """UPDATE comments SET text = NULL, quoted_text = NULL, tokens = NULL, title = NULL,
           author = NULL, extra = NULL, language = NULL, group_key = NULL, duplicate_of = NULL
       WHERE id = ANY({ids})""",
]


def has_work(connection: Connection) -> bool:
    return bool(execute(connection, f"SELECT EXISTS (SELECT {_DELETED})").scalar())


def purge_deleted(connection: Connection) -> int:
    """The rows stay, so that their replies keep their place."""
    rows = execute(connection, f"SELECT id, group_key {_DELETED}").all()
    for step in _STEPS if rows else []:
        execute(connection, step.format(ids="%(ids)s::bigint[]"), ids=array(row.id for row in rows))
    regroup(connection, {row.group_key for row in rows})
    return len(rows)
