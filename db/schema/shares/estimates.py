"""Turns the groups' sums into shares with their intervals, or into why there are none."""

from db.schema.shares.sums import TRAITS

FEWEST_LABELS = 10
Z = 1.96
# Up to this part of a group may have had no chance of being drawn. The interval allows for any
# labels there.
_MOST_UNDRAWABLE = 0.1
_MOST_TO_CATCH_UP = 30
# Chance alone puts one group in 2,000 this many standard errors off.
_PLAINLY = 3.5
# How far the classifier shrinks the variance is uncertain in a small group. A prior of this weight
# draws it towards what holds in all groups, and another draws that towards no shrinking.
_PULL_TO_OTHERS, _PULL_TO_NONE = 4, 1

_ALIKE = "PARTITION BY model_id, label"


def _skew(trait: str) -> str:
    """Tests whether the labelled comments' mean is off, in this group or in all of them together.

    One group adds no more to the whole than it takes to be off itself.
    """
    gap = f"weight * {trait}_gap"
    variance = f"weight ^ 2 / effective * {trait}_variance * unlabelled"
    limit = f"CASE WHEN labelled >= {FEWEST_LABELS} THEN {_PLAINLY} * sqrt({variance}) + 0.01 END"
    capped = f"sign({gap}) * least(abs({gap}), {limit})"
    return f"""abs({gap}) > {limit} OR abs(sum({capped}) OVER ({_ALIKE}))
        > ({_PLAINLY} + 0.1) * sqrt(sum({variance}) OVER ({_ALIKE})) + 0.01"""


def _clustering() -> str:
    """Tests for labels that share threads: plainly here, or a little here and plainly in all."""
    excess = "pairs - 2 * usual_pairs - labelled"
    return f"""labelled >= {FEWEST_LABELS} AND {excess} > {FEWEST_LABELS}
        OR pairs > 1.5 * usual_pairs AND sum({excess}) OVER ({_ALIKE}) > {FEWEST_LABELS}"""


def _wilson(share: str, sign: str) -> str:
    """Wilson's interval is too short near 0 and 1, so there it is widened by up to half a label."""
    nearness = f"least(greatest(0.5 {sign} ({share} - 0.5), 0), 1) ^ 4"
    shifted = f"least(greatest({share} {sign} 0.5 * {nearness} * unlabelled / effective, 0), 1)"
    root = f"sqrt(pull * {shifted} * (1 - {shifted}) + pull * pull / 4)"
    return f"({shifted} + pull / 2 {sign} {root}) / (1 + pull) {sign} 0.5 / n"


def _possible(share: str) -> str:
    """The labels themselves set bounds. If all comments have one, those meet."""
    return f"least(greatest({share}, positive::float8 / n), (n - labelled + positive)::float8 / n)"


def estimates(sums: str) -> str:
    """Returns a subquery that adds `share`, `low`, `high` and others to the relation `sums`."""
    skews = " ".join(f"WHEN {_skew(trait)} THEN '{name}'" for trait, name in TRAITS.items())
    return f"""(
    SELECT *, CASE WHEN reason IS NULL THEN {_possible("estimate")} END AS share,
        CASE WHEN reason IS NULL THEN {_possible("lowest")} END AS low,
        CASE WHEN reason IS NULL THEN {_possible("highest")} END AS high
    FROM (
        SELECT *, CASE WHEN is_withheld THEN 'Its labelled comments differ from the others in '
                || differs_in || ', so they are no random sample.'
            WHEN needed > 0 THEN concat('It needs ', needed, ' more random label',
                left('s', needed - 1), CASE WHEN to_catch_up > 0 THEN ', as ' || round(100
                * undrawable) || ' per cent of its comments had no chance of being drawn' END, '.')
            END AS reason,
            CASE WHEN differs_in IS NULL THEN (1 - undrawable) * ({_wilson("estimate", "-")})
                ELSE 0 END AS lowest,
            CASE WHEN differs_in IS NULL THEN undrawable
                + (1 - undrawable) * ({_wilson("estimate", "+")}) ELSE 1 END AS highest
        FROM (
            -- Where the classifier would add to the variance, the labels do better alone.
            SELECT *, CASE WHEN shrinkage < 1 THEN corrected ELSE label_mean END AS estimate,
                {Z} ^ 2 * least(shrinkage, 1) * unlabelled / effective AS pull,
                greatest(least({FEWEST_LABELS}, n) - labelled, to_catch_up, 0)::int AS needed,
                differs_in IS NOT NULL AND labelled < {1 - _MOST_UNDRAWABLE} * n AS is_withheld
            FROM (
                SELECT *, max(skew) OVER (PARTITION BY model_id, keys) AS differs_in,
                    (effective * error_variance + {_PULL_TO_OTHERS} * usual_shrinkage)
                        / (effective * label_variance + {_PULL_TO_OTHERS}) AS shrinkage,
                    CASE WHEN undrawable > {_MOST_UNDRAWABLE} AND labelled > 0 THEN least(ceil(
                        labelled * undrawable / (1 - undrawable)), {_MOST_TO_CATCH_UP},
                        n - drawable)::int ELSE 0 END AS to_catch_up
                FROM (
                    SELECT *, CASE WHEN {_clustering()} THEN 'coming from few threads'
                            {skews} END AS skew,
                        (sum(effective * error_variance) OVER ({_ALIKE}) + {_PULL_TO_NONE})
                            / (sum(effective * label_variance) OVER ({_ALIKE}) + {_PULL_TO_NONE})
                            AS usual_shrinkage
                    FROM {sums} AS sums, LATERAL (
                        SELECT 1 - drawable::float8 / n AS undrawable,
                               label_mean * (1 - label_mean) AS label_variance,
                               greatest(1 - effective / nullif(drawable, 0), 0) AS unlabelled
                    ) AS parts
                ) AS compared
            ) AS pooled
        ) AS checked
    ) AS bounded
) AS estimates"""
