"""The views of labels' shares, and of the random labels behind them."""

from db.schema.shares.estimates import estimates
from db.schema.shares.random_labels import IS_COUNTED, stratum_of
from db.schema.shares.sums import probability_of
from db.schema.views.view import CURRENT, View

MONTHLY = estimates(f"(SELECT s.*, subject FROM share_sums s {CURRENT})")
_CORRECTED = f"""comments c JOIN predictions p ON p.comment_id = c.id AND {IS_COUNTED} JOIN (
        SELECT id, subject, class, place, jsonb_array_length(settings -> 'classes') AS classes
        FROM models, jsonb_array_elements_text(settings -> 'classes')
            WITH ORDINALITY AS classes (class, place)
        WHERE (kind, state) = ('classifier', 'current') AND subject <> 'outlet'
    ) AS m ON m.id = p.model_id
    LEFT JOIN (
        SELECT * FROM strata s WHERE NOT EXISTS (
            SELECT FROM {MONTHLY} WHERE is_withheld
              AND (subject, outlet, month) = (s.classifier, s.outlet, s.month)) OFFSET 0
    ) AS s ON {stratum_of("subject")}
    LEFT JOIN random_labels r ON (r.classifier, r.comment_id) = (subject, c.id),
    LATERAL (SELECT {probability_of("class", "place", "classes")} AS f) AS predicted"""
_VALUE = """CASE WHEN s.weight IS NOT NULL
    THEN f + coalesce(((lower(r.label) = lower(class))::int - f) / r.chance, 0) END"""

VIEWS = [
    View(
        "prevalence",
        "Each label's share by outlet and month, corrected by that group's random labels.",
        MONTHLY,
        {
            "subject AS classifier": "The classifier.",
            "outlet": "The publication or community.",
            "nullif(month, '-infinity') AS month": "Its first day, in UTC; NULL for undated ones.",
            "label": "The label.",
            "n": "The group's comments, without deleted ones.",
            "predicted::float8 / n AS predicted_share": "The biased share that counting gives.",
            "share": "The corrected share; NULL where there is a reason.",
            "low": "The lower end of its 95% interval.",
            "high": "The upper end of that interval.",
            "labelled": "The random labels that it rests on.",
            "reason": "Why there is no share, and how many more labels it takes.",
        },
        is_in_snapshots=True,
    ),
    View(
        "corrected_labels",
        "A value for each comment and label, whose mean in any group estimates the label's share.",
        _CORRECTED,
        {
            "c.id AS comment_id": "The comment.",
            "subject AS classifier": "The classifier.",
            "class AS label": "The label.",
            f"{_VALUE} AS value": "It may lie outside 0 to 1. NULL where no random draw covers it.",
        },
    ),
    View(
        "random_labels",
        "The labels that measure and correct, as of the last run.",
        "random_labels",
        {
            "comment_id": "The comment.",
            "classifier": "The classifier.",
            "label": "Its label.",
            "chance": "The chance that the comment had of being drawn.",
        },
        is_in_snapshots=True,
    ),
]
