"""Erases what is left of comments that their source has deleted."""

from sqlalchemy import Connection

from db.connection import execute
from db.queries import removal, traces
from db.queries.removal import GONE
from db.schema.tables.base import OUTLIVES_PURGE

_DELETED = "FROM comments WHERE deleted_at IS NOT NULL AND text IS NOT NULL"
# These statements blank the rows that stay.
_BLANKING = [
    """UPDATE raw_comments SET text = '[deleted]', title = NULL, author = NULL, extra = NULL,
           labels = NULL
       WHERE key IN (SELECT key FROM gone)
         AND id <= (SELECT revision FROM progress WHERE step = 'clean')""",
    f"""UPDATE predictions SET label = NULL, probability = NULL, is_accepted = false,
            reason = 'deleted', is_out_of_fold = false, text_features = NULL, score = NULL,
            probabilities = NULL
        WHERE model_id IN (SELECT id FROM models WHERE kind = 'classifier')
          AND comment_id IN {GONE}""",
    f"""UPDATE comments SET text = NULL, quoted_text = NULL, tokens = NULL, title = NULL,
            author = NULL, extra = NULL, language = NULL
        WHERE id IN {GONE}""",
]


def has_work(connection: Connection) -> bool:
    return bool(execute(connection, f"SELECT EXISTS (SELECT {_DELETED})").scalar())


def purge_deleted(connection: Connection) -> int:
    """The rows stay, so that their replies keep their place."""
    count = execute(connection, f"CREATE TEMP TABLE gone AS SELECT id, key {_DELETED}").rowcount
    if count:
        execute(connection, "ANALYZE gone")
        removal.remove_derived(connection, unless=OUTLIVES_PURGE)
        for statement in _BLANKING:
            execute(connection, statement)
        traces.renew_statistics(connection)
    execute(connection, "DROP TABLE gone")
    return count
