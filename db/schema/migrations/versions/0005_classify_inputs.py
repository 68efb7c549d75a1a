"""Records the classify stage's inputs outside `progress`, and counts rules' labels apart."""

from alembic import op

revision = "0005"
down_revision = "0004"

_CHANGES = """
DELETE FROM progress WHERE step = 'classifier inputs';
CREATE TABLE classify_inputs (
    label_changes JSON NOT NULL,
    pins JSON NOT NULL,
    settings JSON NOT NULL
);
-- These equal no project's inputs, so the stage takes stock once.
INSERT INTO classify_inputs SELECT '{}', '{}', 'null' WHERE EXISTS (SELECT FROM classifiers);

ALTER TABLE label_changes ADD is_by_rule BOOLEAN DEFAULT false NOT NULL;
ALTER TABLE predictions RENAME reading TO text_features;

-- Replacing a view cannot rename its columns.
DO $$ BEGIN IF EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = to_regclass('answers') AND attname = 'is_fair'
) THEN
    ALTER VIEW answers RENAME is_fair TO is_random_sample;
END IF; END $$;
"""


def upgrade() -> None:
    op.execute(_CHANGES)
