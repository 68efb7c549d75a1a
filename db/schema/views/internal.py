"""The views that the stages share."""

from db.schema.shares import random_labels
from db.schema.shares.random_labels import CHANCE, IS_COUNTED, IS_RANDOM_SAMPLE, MEASURES

_SAME_TEXT_IN_TRAINING = """SELECT FROM comments other
    WHERE other.group_key = c.group_key AND other.split = 'train' AND other.deleted_at IS NULL"""
_WITH_KNOWN_AUTHORS = """comments c JOIN threads t ON t.id = c.thread_id
    WHERE c.author IS NOT NULL AND t.author IS NOT NULL"""
INTERNAL_VIEWS = f"""
    -- Models learn from the first view and are measured on the second. A text teaches once.
    CREATE OR REPLACE VIEW internal.training_comments AS
    SELECT id, revision, thread_id, group_key, created_at, split FROM comments c
    WHERE split = 'train' AND deleted_at IS NULL AND tokens <> ''
      AND (duplicate_of IS NULL OR NOT EXISTS ({_SAME_TEXT_IN_TRAINING} AND other.id < c.id));

    CREATE OR REPLACE VIEW internal.held_out_comments AS
    SELECT id, revision, thread_id, group_key, created_at, split FROM comments c
    WHERE split <> 'train' AND deleted_at IS NULL AND tokens <> ''
      AND NOT EXISTS ({_SAME_TEXT_IN_TRAINING});

    -- Background text that repeats a comment would count twice, or bring in a held-out one.
    CREATE OR REPLACE VIEW internal.embedding_texts AS
    SELECT id, revision FROM internal.training_comments
    UNION ALL
    SELECT id, revision FROM background_texts
    WHERE NOT EXISTS (SELECT FROM comments WHERE group_key = text_key);

    -- A comment has one answer for each classifier. People outrank files, and files rules.
    CREATE OR REPLACE VIEW internal.answers AS
    SELECT 'outlet' AS classifier, id AS comment_id, outlet AS label, 'source' AS origin,
           true AS is_random_sample, NULL::timestamptz AS created_at, NULL::float8 AS chance
    FROM comments
    UNION ALL
    SELECT 'author_reply', c.id, CASE WHEN c.author = t.author THEN 'author' ELSE 'reader' END,
           'source', true, NULL, NULL
    FROM {_WITH_KNOWN_AUTHORS} AND NOT EXISTS (
        SELECT FROM labels
        WHERE classifier = 'author_reply' AND comment_id = c.id AND origin <> 'rule'
    )
    UNION ALL
    SELECT * FROM (
        SELECT DISTINCT ON (classifier, comment_id) classifier, comment_id, btrim(label), origin,
               {IS_RANDOM_SAMPLE}, created_at, chance
        FROM labels WHERE classifier <> 'outlet'
        ORDER BY classifier, comment_id, origin = 'rule', origin = 'file', created_at DESC
    ) AS given WHERE classifier <> 'author_reply' OR origin <> 'rule' OR NOT EXISTS (
        SELECT FROM {_WITH_KNOWN_AUTHORS} AND c.id = comment_id
    );

    CREATE OR REPLACE VIEW internal.random_labels AS
    SELECT comment_id, a.classifier, label, {CHANCE} AS chance
    FROM answers a JOIN comments c ON c.id = comment_id
    LEFT JOIN strata s ON {random_labels.stratum_of("a.classifier")}
    WHERE {IS_COUNTED} AND {MEASURES}
"""
