"""Shares rest on each group's random labels, and predictions have a score.

The chore named here adds up the shares for the stored models, and the next run refits those.
"""

from alembic import op

revision = "0003"
down_revision = "0002"

_SUMS = """weight effective corrected label_mean error_variance probability_gap
    probability_variance length_gap length_variance year_gap year_variance pairs usual_pairs slope
    slope_variance years_variance"""
_CHANGES = f"""
-- Users' views may rest on this one, so it lets go of the table until it is replaced.
DO $$ BEGIN IF EXISTS (SELECT FROM pg_views WHERE (schemaname, viewname) = ('public', 'prevalence')
                       AND definition ~ 'corrections') THEN
    CREATE OR REPLACE VIEW public.prevalence
        (classifier, outlet, month, label, n, predicted_share, share, low, high)
    AS SELECT '', '', current_date, '', 0::int8, 0::float8, 0::float8, 0::float8, 0::float8;
END IF; END $$;
DROP TABLE corrections;

-- A user's own table or view may have the name of a new view, which would replace it.
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['random_labels', 'corrected_labels'] LOOP
        EXECUTE 'ALTER TABLE IF EXISTS public.' || name || ' RENAME TO own_' || name;
    END LOOP;
END $$;

ALTER TABLE labels ADD chance DOUBLE PRECISION,
    ADD CONSTRAINT chance_is_above_0_and_at_most_1 CHECK (chance >= 1e-9 AND chance <= 1);
ALTER TABLE classifiers ADD sampled_at_changes BIGINT;
UPDATE classifiers SET refit_at = now() WHERE name <> 'outlet' AND pinned_model_id IS NULL
    AND name IN (SELECT subject FROM models WHERE (kind, state) = ('classifier', 'current'));

ALTER TABLE models ADD is_calibrated BOOLEAN DEFAULT true NOT NULL,
    ADD headline_split TEXT DEFAULT 'test' NOT NULL;
UPDATE models SET is_calibrated = false
WHERE kind = 'classifier' AND subject <> 'outlet'
  AND (settings -> 'given_labels' ->> 0)::int < 3 * jsonb_array_length(settings -> 'classes')
  AND subject IN (SELECT classifier FROM rules);

ALTER TABLE predictions ADD score DOUBLE PRECISION, ADD probabilities REAL[];
WITH ranked_for AS MATERIALIZED (
    SELECT id, coalesce(settings ->> 'positive_label', settings -> 'classes' ->> 0) AS label,
           jsonb_array_length(settings -> 'classes') = 2 AS is_binary
    FROM models WHERE kind = 'classifier'
)
UPDATE predictions p SET score = CASE p.label WHEN m.label THEN probability ELSE 1 - probability END
FROM ranked_for m WHERE m.id = model_id AND (is_binary OR p.label = m.label);

CREATE TABLE strata (
    classifier TEXT NOT NULL,
    outlet TEXT NOT NULL,
    month DATE NOT NULL,
    first_id BIGINT NOT NULL,
    last_id BIGINT NOT NULL,
    weight DOUBLE PRECISION NOT NULL,
    scale DOUBLE PRECISION NOT NULL,
    found_at TIMESTAMP WITH TIME ZONE DEFAULT statement_timestamp() NOT NULL,
    PRIMARY KEY (classifier, outlet, month, first_id)
);

CREATE TABLE share_sums (
    outlet TEXT NOT NULL,
    month DATE NOT NULL,
    model_id INTEGER,
    keys JSONB,
    label TEXT,
    n BIGINT,
    revisions BIGINT,
    predicted BIGINT,
    drawable BIGINT,
    labelled BIGINT,
    positive BIGINT,
    {", ".join(f"{name} DOUBLE PRECISION" for name in _SUMS.split())},
    first_at TIMESTAMP WITH TIME ZONE,
    last_at TIMESTAMP WITH TIME ZONE
);

INSERT INTO chores SELECT 'add up shares' WHERE EXISTS (SELECT FROM classifiers);
"""


def upgrade() -> None:
    op.execute(_CHANGES)
