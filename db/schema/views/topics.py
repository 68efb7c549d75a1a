"""These views show what people talk about."""

from db.schema.views.view import CURRENT, View

_KEPT = "WHERE word NOT IN (SELECT word FROM dropped_words)"
# A merged topic's words take turns with those of the topic that it went into.
_WORDS = f"""ARRAY(
    SELECT word FROM topics part, unnest(part.words) WITH ORDINALITY AS w (word, rank) {_KEPT}
      AND t.id IN (part.id, part.merged_into)
    GROUP BY word ORDER BY min(rank), bool_or(part.id = t.id) DESC, word) AS words"""
_COUNTS = f"topic_counts {CURRENT}"
_SHOWN = "JOIN topics t ON t.id = topic_id AND NOT is_hidden"
_TOPIC = {"topic_id": "The topic.", "t.name": "Its name."}
_MEASURES = {
    "comments": "Comments that have the topic.",
    "comments::float8 / everything AS share": "Their share of all comments there.",
    "rating": "Their mean rating.",
}


def shown(assignments: str) -> str:
    """Selects a row for each comment and topic after merges, from a table like `comment_topics`."""
    return f"""(
        SELECT a.model_id, comment_id, outlet, week, rating, shown_as AS topic_id,
               CASE cardinality(family) WHEN 1 THEN weight ELSE (
                   SELECT sum(w) FROM unnest(topic_ids, weights) AS p (id, w) WHERE id = ANY(family)
               ) END AS weight
        FROM {assignments} a,
            LATERAL (SELECT unnest(topic_ids) AS id, unnest(weights) AS weight) AS u
        JOIN (SELECT id, coalesce(merged_into, id) AS shown_as,
                     array_agg(id) OVER (PARTITION BY coalesce(merged_into, id)) AS family
              FROM topics) AS families USING (id)
        WHERE cardinality(family) = 1 OR NOT topic_ids[:array_position(topic_ids, id) - 1] && family
    ) AS assigned"""


def _by(keys: str) -> str:
    """The counts of topic 0 are those of all comments."""
    return f"""(
        SELECT *, max(comments) OVER (PARTITION BY {keys}) AS everything FROM (
            SELECT topic_id, {keys}, sum(comments)::int8 AS comments,
                   sum(rating_sum) / nullif(sum(ratings), 0) AS rating
            FROM {_COUNTS} GROUP BY topic_id, {keys} HAVING sum(comments) > 0
        ) AS sums
    ) AS counted {_SHOWN}"""


_BY_THREAD = f"""(
    SELECT c.thread_id, topic_id, count(*) AS comments, avg(c.rating) AS rating
    FROM public.comment_topics JOIN comments c ON c.id = comment_id GROUP BY 1, 2
) AS counted {_SHOWN} JOIN (
    SELECT thread_id, count(*) AS everything
    FROM comments c JOIN comment_topics ON comment_id = c.id
    {CURRENT} GROUP BY 1
) AS sizes USING (thread_id)"""
_FEWEST_RECENT_COMMENTS = 200
_RISING = f"""(
    WITH start AS MATERIALIZED (
        SELECT max(week) AS since FROM (
            SELECT week, sum(sum(comments)) OVER (ORDER BY week DESC) AS so_far FROM {_COUNTS}
            WHERE topic_id = 0 AND week > '-infinity' AND week <= current_date GROUP BY week
        ) AS weeks WHERE so_far >= {_FEWEST_RECENT_COMMENTS}
    ), sums AS (
        SELECT topic_id, since, coalesce(sum(comments) FILTER (WHERE week >= since), 0) AS recent,
               coalesce(sum(comments) FILTER (WHERE week < since), 0) AS earlier
        FROM {_COUNTS}, start WHERE week BETWEEN since - 26 * 7 AND current_date GROUP BY 1, 2
    )
    SELECT s.topic_id, s.since, s.recent::int8, s.recent / a.recent::float8 AS share,
           s.earlier / nullif(a.earlier, 0)::float8 AS usual,
           1 / a.recent::float8 + 1 / nullif(a.earlier, 0)::float8 AS noise,
           (s.recent + s.earlier + 1) / (a.recent + a.earlier + 2)::float8 AS pooled
    FROM sums s JOIN sums a ON a.topic_id = 0
) AS compared {_SHOWN}, LATERAL (
    SELECT (share - usual) / sqrt(pooled * (1 - pooled) * noise) AS z_score
) AS test WHERE z_score >= 4 AND recent >= 10 AND share >= 1.3 * usual ORDER BY z_score DESC"""
_COLUMNS = {
    "id": "It stays the same from build to build.",
    "name": "Its first words, until you rename it.",
    _WORDS: "Its words, the most telling first.",
    f"(SELECT coalesce(sum(comments), 0)::int8 FROM {_COUNTS} WHERE topic_id = t.id) AS comments": (
        "Comments that have it."
    ),
    "is_new": "Whether the latest rebuild brought it.",
    "first_seen_at": "When it was first found.",
    "coherence": "How much its first ten words occur together: NPMI, from 0 to 1.",
    "is_hidden": "Set it to leave the topic out of all other views.",
    "merged_into": "Set it to count this topic as another.",
}

VIEWS = [
    View(
        "topics",
        "What people talk about. Takes UPDATE of name, is_hidden and merged_into.",
        """topics t WHERE NOT is_hidden AND merged_into IS NULL
           AND (is_found OR id IN (SELECT merged_into FROM topics WHERE is_found))""",
        _COLUMNS,
        is_in_snapshots=True,
    ),
    View(
        "all_topics",
        "The topics with those that are hidden, merged or no longer found, for undoing.",
        "topics t",
        _COLUMNS | {"is_found": "Whether the latest build found it."},
    ),
    View(
        "dropped_words",
        "Words that belong to no topic. Takes INSERT and DELETE.",
        "dropped_words",
        {"word": "The word, in lower case."},
    ),
    View(
        "comment_topics",
        "Each comment's topics. Near-empty comments and owners' responses have none.",
        f"{shown('comment_topics')} {CURRENT} {_SHOWN}",
        {
            "comment_id": "The comment.",
            "topic_id": "The topic.",
            "weight": "Its part in the comment. With any hidden ones, these add up to 1.",
        },
        is_in_snapshots=True,
    ),
    View(
        "topics_by_outlet",
        "How much each outlet talks about each topic.",
        _by("outlet"),
        _TOPIC | {"outlet": "The publication or community."} | _MEASURES,
    ),
    View(
        "topics_by_week",
        "How much each topic is talked about, week by week.",
        f"{_by('week')} WHERE week > '-infinity'",
        _TOPIC | {"week": "Its Monday, in UTC."} | _MEASURES,
    ),
    View(
        "topics_by_thread",
        "How much each thread, such as a hotel, talks about each topic.",
        _BY_THREAD,
        _TOPIC | {"thread_id": "The thread."} | _MEASURES,
    ),
    View(
        "rising_topics",
        "Topics whose share in the latest weeks is well above that of the 26 weeks before.",
        _RISING,
        _TOPIC
        | {
            "since": f"The latest Monday from which there are {_FEWEST_RECENT_COMMENTS} comments.",
            "recent AS comments": "Comments with the topic since then.",
            "share": "Their share of all comments since then.",
            "usual AS usual_share": "The share before.",
            "z_score": "The rise in standard errors. One long thread can cause it.",
        },
    ),
    View(
        "topic_words",
        "Each topic's words, with their place on the word map.",
        f"""topics part JOIN public.topics t ON t.id = coalesce(part.merged_into, part.id),
            unnest(part.words) WITH ORDINALITY AS w (word, rank) {_KEPT} AND part.is_found""",
        {
            "t.id AS topic_id": "The topic.",
            "t.name": "Its name.",
            "rank": "1 for the most telling.",
            "word": "The word.",
            "x + 0.095 * sqrt(rank - 1) * cos(2.4 * rank) AS x": "Its place from left to right.",
            "y + 0.095 * sqrt(rank - 1) * sin(2.4 * rank) AS y": "Its place from bottom to top.",
        },
    ),
    View(
        "topic_examples",
        "Comments that are dense in a topic's words.",
        f"""(SELECT id AS topic_id, example_ids FROM topics WHERE is_found AND merged_into IS NULL)
            AS found {_SHOWN}, unnest(found.example_ids) WITH ORDINALITY AS e (id, rank)
            JOIN comments c ON c.id = e.id WHERE deleted_at IS NULL""",
        _TOPIC
        | {"rank": "1 for the densest.", "c.id AS comment_id": "The comment.", "text": "Its text."},
    ),
]
