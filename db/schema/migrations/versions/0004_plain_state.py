"""Gives columns of their own to what `progress` and the text of messages used to hold."""

from alembic import op

revision = "0004"
down_revision = "0003"

_CHANGES = """
ALTER TABLE models ADD is_tainted BOOLEAN DEFAULT false NOT NULL;
UPDATE models SET is_tainted = true WHERE kind <> 'encoder'
    AND least(id, embedding_id) <= (SELECT revision FROM progress WHERE step = 'tainted models');

ALTER TABLE project ADD retrained_at TIMESTAMP WITH TIME ZONE;
UPDATE project SET retrained_at = to_timestamp(revision) FROM progress WHERE step = 'retrained at';
INSERT INTO chores SELECT 'retrain' FROM progress WHERE step = 'owes retraining' AND revision > 0;
DELETE FROM progress WHERE step IN ('tainted models', 'retrained at', 'owes retraining');

ALTER TABLE run_stages ADD is_idle BOOLEAN DEFAULT false NOT NULL;
UPDATE run_stages SET is_idle = true WHERE (status, message) = ('skipped', 'nothing new');

ALTER TABLE classifiers ADD needs_attention BOOLEAN DEFAULT false NOT NULL;
UPDATE classifiers SET needs_attention = true
WHERE note ~ 'accepts' OR (note IS NOT NULL AND name NOT IN ('outlet', 'author_reply'));

ALTER TABLE rejects ADD cause TEXT;
UPDATE rejects SET cause = CASE
    WHEN reason ~ '^the text is empty' THEN 'no text'
    WHEN reason ~ '^the text has' THEN 'too long a text'
    WHEN reason ~ '^created_at is not' THEN 'an unreadable date'
    WHEN reason ~ '^created_at is before' THEN 'an impossible date'
    WHEN reason ~ '^a spreadsheet has' THEN 'an id that a spreadsheet has rounded'
    WHEN reason ~ '^split is' THEN 'an unknown split'
    ELSE 'an unreadable form' END;
ALTER TABLE rejects ALTER cause SET NOT NULL;
"""


def upgrade() -> None:
    op.execute(_CHANGES)
