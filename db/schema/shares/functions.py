"""The public SQL functions for shares, their differences and their trends."""

from db.schema.shares import sums
from db.schema.shares.estimates import Z, estimates

_FEWEST_LABELS_FOR_A_TREND = 30
_MOST_GROUPS_TO_COMPARE = 300
_OPTIONS = "STABLE SECURITY DEFINER SET search_path FROM CURRENT"
_INTERVAL = "low double precision, high double precision"

FUNCTIONS = f"""{sums.FUNCTIONS}
CREATE OR REPLACE FUNCTION public.shares(classifier text, by text DEFAULT '')
RETURNS TABLE (keys jsonb, label text, n bigint, labelled bigint, predicted_share double precision,
               share double precision, {_INTERVAL}, reason text)
LANGUAGE sql {_OPTIONS} AS $$
    SELECT keys, label, n, labelled, predicted::float8 / n, share, low, high, reason
    FROM {estimates("add_up_shares($1, $2)")} ORDER BY 1, 2
$$;
COMMENT ON FUNCTION public.shares IS
    'Each label''s share, with its 95% interval, by keys such as ''outlet, month''.';

-- The interval is Newcombe's, from those of the two shares.
CREATE OR REPLACE FUNCTION public.share_differences(classifier text, by text)
RETURNS TABLE (keys jsonb, other_keys jsonb, label text, difference double precision, {_INTERVAL},
               reason text)
LANGUAGE plpgsql {_OPTIONS} AS $$ #variable_conflict use_column
DECLARE groups jsonb = (SELECT coalesce(jsonb_agg(s), '[]') FROM public.shares($1, $2) AS s);
BEGIN
    IF (SELECT count(DISTINCT g -> 'keys') FROM jsonb_array_elements(groups) AS g)
        > {_MOST_GROUPS_TO_COMPARE} THEN
        RAISE 'These are over {_MOST_GROUPS_TO_COMPARE} groups, too many to compare in pairs.'
        USING HINT = 'Group by fewer keys, or by longer periods.';
    END IF;
    RETURN QUERY WITH found AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(groups)
            AS (keys jsonb, label text, share double precision, {_INTERVAL}, reason text)
    )
    SELECT a.keys, b.keys, label, a.share - b.share,
           a.share - b.share - sqrt((a.share - a.low) ^ 2 + (b.high - b.share) ^ 2),
           a.share - b.share + sqrt((a.high - a.share) ^ 2 + (b.share - b.low) ^ 2),
           nullif(concat_ws(' ', 'The first group: ' || a.reason, 'The other: ' || b.reason), '')
    FROM found a JOIN found b USING (label) WHERE a.keys < b.keys ORDER BY 1, 2, 3;
END $$;
COMMENT ON FUNCTION public.share_differences IS
    'For each pair of groups, the first one''s share minus the other''s, with its 95% interval.';

CREATE OR REPLACE FUNCTION public.share_trends(classifier text, by text DEFAULT '')
RETURNS TABLE (keys jsonb, label text, since date, until date, labelled bigint,
               change_per_year double precision, {_INTERVAL}, reason text)
LANGUAGE sql {_OPTIONS} AS $$
    SELECT keys, label, (first_at AT TIME ZONE 'UTC')::date, (last_at AT TIME ZONE 'UTC')::date,
           labelled, change, change - margin, change + margin, why_not
    FROM {estimates("add_up_shares($1, $2, only_dated => true)")}, LATERAL (
        SELECT CASE WHEN differs_in IS NULL AND labelled < least({_FEWEST_LABELS_FOR_A_TREND}, n)
            THEN format('It needs %s more random labels.',
                        greatest(least({_FEWEST_LABELS_FOR_A_TREND}, n) - labelled, needed))
            WHEN reason IS NOT NULL THEN reason
            WHEN differs_in IS NOT NULL AND labelled < n THEN 'Its labels are no random sample.'
            WHEN slope IS NULL OR last_at = first_at THEN 'All its comments have the same date.'
        END AS why_not
    ) AS checked, LATERAL (
        -- Few positive labels understate the variance, so the share's own interval sets a floor.
        SELECT CASE WHEN why_not IS NULL THEN slope END AS change, {Z} * sqrt(unlabelled * greatest(
            slope_variance, least(shrinkage, 1) * (low + high) / 2 * (1 - (low + high) / 2)
                / nullif(effective * years_variance, 0))) + 1e-9 AS margin
    ) AS estimated ORDER BY 1, 2
$$;
COMMENT ON FUNCTION public.share_trends IS
    'The straight line through each label''s share over time, with its slope''s 95% interval.';
"""
