"""What the classifiers say, and why."""

from db.views.view import CURRENT, DISAGREEMENTS, View

# Adjusted classify and count: see analysis.classifiers.prevalence.
_PREVALENCE = f"""(
    WITH counts AS (
        SELECT model_id, subject, outlet, p.label, count(*)::float8 AS times,
               coalesce(date(date_trunc('month', c.created_at AT TIME ZONE 'UTC')), '-infinity')
                   AS month
        FROM predictions p {CURRENT} JOIN comments c ON c.id = p.comment_id
        WHERE p.label IS NOT NULL AND subject <> 'outlet' GROUP BY 1, 2, 3, 4, 6
    ), shares AS (
        SELECT c.model_id, subject, outlet, month, w.label, sum(times) AS n,
               sum(times * (c.label = w.label)::int) / sum(times) AS predicted,
               sum(times * weight) / sum(times) AS share
        FROM counts c JOIN corrections w ON (w.model_id, w.other) = (c.model_id, c.label)
        GROUP BY 1, 2, 3, 4, 5
    )
    SELECT s.subject, outlet, month, s.label, s.n, s.predicted, s.share,
           1.96 * sqrt(sum(part * variance * (1 / s.n + part / nullif(w.n, 0)))) AS margin
    FROM shares s JOIN shares o USING (model_id, outlet, month)
    JOIN corrections w ON (w.model_id, w.label, w.other) = (s.model_id, s.label, o.label),
    LATERAL (SELECT least(greatest(o.share, 0), 1) AS part) AS clipped
    GROUP BY 1, 2, 3, 4, 5, 6, 7
) AS estimates"""
# Just one person is a thread's author, so the evidence of each one's comments adds up.
_LIKELIEST_AUTHORS = f"""(
    SELECT DISTINCT ON (thread_id) thread_id, author, count(*) AS comments, avg(chance) AS chance
    FROM predictions p {CURRENT} JOIN comments c ON c.id = p.comment_id, LATERAL (
        SELECT least(greatest(
            CASE label WHEN 'author' THEN probability ELSE 1 - probability END, 0.01), 0.99)
    ) AS its (chance)
    WHERE subject = 'author_reply' AND label IS NOT NULL AND author IS NOT NULL
    GROUP BY thread_id, author ORDER BY thread_id, sum(ln(chance / (1 - chance))) DESC, author
) AS likeliest JOIN threads t ON t.id = thread_id"""


def _share(expression: str) -> str:
    return f"CASE WHEN share IS NOT NULL THEN least(greatest({expression}, 0), 1) END"


VIEWS = [
    View(
        "predictions",
        "What each current classifier says: one row a comment and classifier.",
        "predictions p JOIN models m ON m.id = p.model_id AND m.state = 'current'",
        {
            "p.comment_id": "The comment.",
            "m.subject AS classifier": "The classifier.",
            "p.label": "The predicted label; NULL if the comment cannot be scored.",
            "p.probability": "The probability that this label is right.",
            "p.is_accepted": "It has a label; with min_precision, the positive one, surely enough.",
            "p.reason": "Why there is no label.",
            "p.model_id": "The model.",
            "p.is_out_of_fold": "True for training texts, scored by a fit that left them out.",
        },
        is_in_snapshots=True,
    ),
    View(
        "classifiers",
        "Each classifier, and what it needs.",
        "classifiers c LEFT JOIN models m ON m.subject = name AND kind = 'classifier' "
        "AND state = 'current'",
        {
            "name": "The classifier.",
            "m.id AS model_id": "Its current model; NULL if it has none yet.",
            "pinned_model_id IS NOT NULL AS is_pinned": "Whether that stays whatever is learned.",
            "m.settings ->> 'positive_label' AS positive_label": "The label that is looked for.",
            "(m.settings ->> 'threshold')::float8 AS threshold": "From here on, that is accepted.",
            "note": "What it lacks, such as labels to be measured on.",
        },
    ),
    View(
        "prevalence",
        "Each label's share by outlet and month, corrected for the classifier's errors.",
        _PREVALENCE,
        {
            "subject AS classifier": "The classifier.",
            "outlet": "The publication or community.",
            "nullif(month, '-infinity') AS month": "Its first day, in UTC; NULL for undated ones.",
            "label": "The label.",
            "n::int8 AS n": "Comments with a prediction.",
            "predicted AS predicted_share": "The biased share that counting predictions gives.",
            f"{_share('share')} AS share": "The corrected share; NULL with too few known answers.",
            f"{_share('share - margin')} AS low": "The lower end of its 95% interval.",
            f"{_share('share + margin')} AS high": "The upper end of that interval.",
        },
        is_in_snapshots=True,
    ),
    View(
        "thread_authors",
        "Of those who comment in a thread, the one who is likeliest to be its author.",
        _LIKELIEST_AUTHORS,
        {
            "thread_id": "The thread.",
            "likeliest.author": "Their pseudonym. Comments without an author name nobody.",
            "chance AS probability": "The mean over their comments. Low if the author is silent.",
            "comments": "How many comments they have in it.",
            "t.author AS known_author": "The thread's author, where the source names one.",
        },
    ),
    View(
        "precision_recall",
        "What each threshold gives on the test split or, without one, out of fold.",
        f"precision_recall {CURRENT}",
        {
            "subject AS classifier": "The classifier.",
            "label": "The positive label, or else each of the ten largest.",
            "threshold": "The lowest probability of that label that is taken.",
            "precision": "The share of those taken that have the label.",
            "recall": "The share of those with the label that are taken.",
            "is_chosen": "Whether this row is what the classifier accepts.",
        },
    ),
    View(
        "class_words",
        "The words that speak most strongly for each label.",
        f"class_words w {CURRENT} ORDER BY subject, label, rank",
        {
            "subject AS classifier": "The classifier.",
            "label": "The label.",
            "rank": "1 for the strongest.",
            "word": "The word.",
            "weight": "Its strength, comparable within one classifier.",
        },
    ),
    View(
        "typical_comments",
        "Clear examples of each label, unlike each other.",
        f"""typical_comments t {CURRENT} JOIN comments c ON c.id = comment_id
            WHERE deleted_at IS NULL ORDER BY subject, label, rank""",
        {
            "subject AS classifier": "The classifier.",
            "label": "The label.",
            "rank": "1 for the most typical.",
            "comment_id": "The comment.",
            "text": "Its text.",
        },
    ),
    View(
        "mistakes",
        "Predictions that differ from a known answer, the most confident first.",
        f"{DISAGREEMENTS} AND origin <> 'rule' ORDER BY probability DESC",
        {
            "a.classifier": "The classifier.",
            "a.comment_id": "The comment.",
            "a.label": "The known answer.",
            "p.label AS predicted_label": "What the classifier says.",
            "p.probability": "How sure it is.",
            "c.split": "The comment's split.",
            "c.text": "Its text.",
        },
    ),
]
