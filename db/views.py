"""Schema `public`: the documented interface.

Views are replaced after every migration, so a change here needs one, if only an empty one. Users
build their own views on these, so add columns at the end.
"""

from typing import NamedTuple

from psycopg import sql
from sqlalchemy import Connection

from db.connection import driver


class View(NamedTuple):
    name: str
    meaning: str
    source: str
    columns: dict[str, str]  # From what is selected to what it means.


_STATUS = "running, succeeded, degraded, failed or skipped."
_RUN = "The run."
_SOURCE = "The source's name in belowline.toml."

_WHY_NO_VECTOR = """CASE WHEN v.embedding IS NOT NULL THEN NULL
    WHEN c.text IS NULL THEN 'deleted' WHEN c.tokens = '' THEN 'no text'
    WHEN c.revision <= (SELECT revision FROM progress WHERE step = 'vectors') THEN 'no known word'
    ELSE 'not embedded yet' END"""
# Log-odds with an informative Dirichlet prior: Monroe, Colaresi and Quinn, "Fightin' Words" (2008).
# The prior is the whole corpus's counts. A weaker one ranks "the" above a word only one outlet has.
_WORD_USAGE = """(
    SELECT word, outlet, count, outlet_words, ours, theirs,
           CASE WHEN all_words > outlet_words AND all_words > word_total THEN
               ln(ours / (all_words + outlet_words - ours)
                  / theirs * (2 * all_words - outlet_words - theirs))
           END AS log_odds
    FROM (SELECT *, (sum(count) OVER (PARTITION BY word))::float8 AS word_total FROM word_counts) w
    JOIN (SELECT name AS outlet, words::float8 AS outlet_words,
                 (sum(words) OVER ())::float8 AS all_words FROM outlets) o USING (outlet),
    LATERAL (SELECT count + word_total AS ours, 2 * word_total - count AS theirs) sides
) AS usage"""
_COVERAGE = """(
    SELECT outlet, week, count(*) AS threads, sum(fetched)::int8 AS fetched,
           sum(announced)::int8 AS announced,
           sum(greatest(announced - fetched, 0))::int8 AS missing,
           count(*) FILTER (WHERE announced > fetched OR is_due) AS partial
    FROM crawl_threads LEFT JOIN (
        SELECT DISTINCT source, thread_id, is_due FROM crawl_visits WHERE is_due
    ) AS due USING (source, thread_id), cardinality(comment_ids) AS fetched,
    date(date_trunc('week', coalesce(first_comment_at, first_seen_at) AT TIME ZONE 'UTC')) AS week
    GROUP BY outlet, week
) AS by_thread FULL JOIN (
    SELECT outlet, week, count(*) AS crawls, sum(pages_failed) AS pages_failed,
           count(*) FILTER (WHERE s.status IN ('failed', 'degraded')) AS outages,
           count(*) FILTER (WHERE is_capped) AS capped,
           (array_agg(pages_waiting ORDER BY s.id DESC))[1] AS waiting
    FROM source_runs s JOIN runs r ON r.id = s.run_id,
    date(date_trunc('week', r.started_at AT TIME ZONE 'UTC')) AS week
    WHERE is_crawl GROUP BY outlet, week
) AS by_crawl USING (outlet, week)"""

VIEWS = [
    View(
        "comments",
        "One row a comment, in its latest version.",
        """comments c LEFT JOIN threads t ON t.id = c.thread_id
           LEFT JOIN comments parent ON parent.key = c.parent_key""",
        {
            "c.id": "belowline's own id. It never changes.",
            "c.outlet": "The publication or community.",
            "c.external_id": "The source's own id, if it gave one.",
            "c.thread_id": "The thread; NULL if unknown.",
            "parent.id AS parent_id": "The comment it answers; NULL if none, or not collected.",
            "c.author": "The author's pseudonym; NULL if unknown.",
            "c.author = t.author AS is_thread_author": "NULL unless both authors are known.",
            "c.created_at": "When it was written.",
            "c.date_precision": "second, minute, hour, day, week, month or year.",
            "c.first_seen_at": "When the run that first collected it started.",
            "c.deleted_at": "When it was first found gone, or replaced by a placeholder.",
            "c.text": "Plain text, people masked. NULL if it was never seen, or is purged.",
            "c.quoted_text": "The passages it quotes, which are not part of text.",
            "c.title": "A review's own title.",
            "c.language": "ISO 639-1 code; NULL where the text is too short to tell.",
            "c.duplicate_of": "The first comment with the same or nearly the same words.",
            "c.split": "train, validation or test. It never changes.",
            "c.url": "Where it was published.",
            "c.rating": "A review's rating.",
            "c.extra": "The source's other columns, without personal ones.",
            "c.source": "The source that first brought it.",
            "c.date_text": "A relative date, such as 2 years ago, as it read when first seen.",
        },
    ),
    View(
        "comment_edits",
        "The earlier texts of comments that were edited.",
        "comment_edits",
        {
            "comment_id": "The comment.",
            "replaced_at": "When the run that found the edit started.",
            "text": "The text until then.",
        },
    ),
    View(
        "threads",
        "The articles, posts and hotels that comments are about.",
        "threads",
        {
            "id": "belowline's own id. It never changes.",
            "outlet": "The publication or community.",
            "external_id": "The source's own id, or else the thread's address or title.",
            "title": "Its title.",
            "url": "Its address.",
            "author": "Its author's pseudonym; NULL if unknown.",
        },
    ),
    View(
        "labels",
        "Known answers, from files and from you. Takes INSERT, UPDATE and DELETE.",
        "labels",
        {
            "comment_id": "The comment.",
            "classifier": "The question that the label answers.",
            "label": "The answer.",
            "origin": "file, or by default person.",
            "created_at": "When it was given.",
        },
    ),
    View(
        "predictions",
        "What each current classifier says: one row a comment and classifier.",
        "predictions p JOIN models m ON m.id = p.model_id AND m.state = 'current'",
        {
            "p.comment_id": "The comment.",
            "m.subject AS classifier": "The classifier.",
            "p.label": "The predicted label; NULL if the comment cannot be scored.",
            "p.probability": "The probability that this label is right.",
            "p.is_accepted": "Whether the prediction stands. False where there is no label.",
            "p.reason": "Why there is no label.",
            "p.model_id": "The model.",
            "p.is_out_of_fold": "True for training texts, scored by a fit that left them out.",
        },
    ),
    View(
        "metrics",
        "How good each model is. Scores leave out comments that repeat a training text.",
        "metrics s JOIN models m ON m.id = s.model_id",
        {
            "s.run_id": _RUN,
            "s.model_id": "The model.",
            "m.subject": "The classifier, or what the embedding embeds.",
            "s.member": "One member of the classifier alone; NULL for the whole model.",
            "s.split": "The comments measured on: validation or test.",
            "s.label": "The true label; NULL for all labels together.",
            "s.name": "What was measured.",
            "s.value": "The result.",
            "s.low": "The lower end of its 95% interval, from resampling threads.",
            "s.high": "The upper end of that interval.",
            "s.n": "How many comments it rests on.",
            "s.chance": "What guessing would reach.",
            "s.predicted_label": "In confusion rows, the label that was predicted.",
            "m.state = 'current' AS is_current": "Whether the model is the one in use.",
        },
    ),
    View(
        "models",
        "Every version of every model. A version never changes.",
        "models",
        {
            "id": "The version.",
            "kind": "doc2vec, fasttext or classifier.",
            "subject": "The classifier's name, or what the embedding embeds.",
            "state = 'current' AS is_current": "Whether it is the one in use.",
            "created_at": "When it was trained.",
            "state": "candidate (still scoring), current, retired, or declined (it was worse).",
            "run_id": "The run that trained it.",
            "embedding_id": "The Doc2Vec version that a classifier was fitted on.",
            "rows_trained": "How many texts it has learned from.",
            "settings": "What it was trained with.",
            "library_versions": "The libraries that trained it.",
        },
    ),
    View(
        "comment_vectors",
        "Each comment's Doc2Vec vector, or why it has none.",
        """comments c LEFT JOIN comment_vectors v
           ON v.comment_id = c.id AND v.revision = c.revision""",
        {
            "c.id AS comment_id": "The comment.",
            "v.embedding::real[] AS embedding": "256 numbers, of length 1.",
            f"{_WHY_NO_VECTOR} AS reason": "Why there is none.",
            "v.model_id": "The Doc2Vec version that made it.",
        },
    ),
    View(
        "word_usage",
        "How often each outlet uses each word, and how much that sets it apart from the others.",
        _WORD_USAGE,
        {
            "word": "A word, hashtag or emoji, in lower case.",
            "outlet": "An outlet that has used it.",
            "count": "How many times, in all its comments.",
            "1e6::float8 * count / outlet_words AS per_million": "Of that outlet's words.",
            "log_odds": "Against all other outlets, shrunk by a prior from the whole corpus.",
            "log_odds / sqrt(1 / ours + 1 / theirs) AS z_score": "log_odds in standard errors.",
        },
    ),
    View(
        "distinctive_words",
        "The 100 words that most set each outlet apart.",
        """(SELECT *, rank() OVER (PARTITION BY outlet ORDER BY z_score DESC, word)
            FROM public.word_usage WHERE z_score > 0) AS ranked WHERE rank <= 100""",
        {
            "outlet": "The outlet.",
            "rank": "1 for its most distinctive word.",
            "word": "The word.",
            "count": "How many times the outlet has used it.",
            "per_million": "Of that outlet's words.",
            "z_score": "As in word_usage.",
        },
    ),
    View(
        "runs",
        "Each night, and each stage that was run alone.",
        "runs",
        {
            "id": _RUN,
            "status": _STATUS,
            "started_at": "When it started.",
            "finished_at": "When it ended; NULL while it runs, or if it was killed.",
            "flow": "nightly, or the one stage.",
            "prefect_run_id": "Its flow run in Prefect.",
        },
    ),
    View(
        "run_stages",
        "What each stage did in each run.",
        "run_stages",
        {
            "run_id": _RUN,
            "stage": "The stage.",
            "status": _STATUS,
            "seconds": "How long it took.",
            "rows_in": "The rows it took up.",
            "rows_out": "The rows it passed on: raw rows, comments, vectors or predictions.",
            "message": "What it did, or why it did not.",
            "started_at": "When it started.",
        },
    ),
    View(
        "source_runs",
        "What became of every row: read = new + changed + unchanged + skipped + rejected.",
        "source_runs",
        {
            "run_id": _RUN,
            "source": _SOURCE,
            "status": _STATUS,
            "rows_read": "Rows that the source gave. Blank lines are not rows.",
            "rows_new": "Comments seen for the first time.",
            "rows_changed": "Known comments that came with another text or other fields.",
            "rows_unchanged": "Known comments that came as before.",
            "rows_skipped": "Repeats within this read, pingbacks, spam, and what is out of range.",
            "rows_rejected": "Rows that went to rejects.",
            "message": "What went wrong, or which cap was reached.",
            "requests": "How many requests a crawl made.",
        },
    ),
    View(
        "coverage",
        "How complete the crawl is, by outlet and week. Check it before you compare outlets.",
        _COVERAGE,
        {
            "outlet": "The publication or community.",
            "week": "Its Monday, in UTC: of a thread's first comment, and of a crawl.",
            "coalesce(threads, 0) AS threads": "Threads that began in this week.",
            "coalesce(fetched, 0) AS comments_fetched": "Their comments, without deleted ones.",
            "announced AS comments_announced": "What those of them that give a count announce.",
            "coalesce(missing, 0) AS comments_missing": "Announced, and not fetched.",
            "coalesce(partial, 0) AS threads_partial": "Threads with missing comments or pages.",
            "coalesce(crawls, 0) AS crawls": "Crawls that ran in this week.",
            "coalesce(outages, 0) AS outages": "Those of them that failed or were degraded.",
            "coalesce(capped, 0) AS crawls_capped": "Those of them that reached a cap.",
            "coalesce(pages_failed, 0) AS pages_failed": "Pages that they could not read.",
            "coalesce(waiting, 0) AS pages_waiting": "Pages that the last of them left for later.",
        },
    ),
    View(
        "rejects",
        "Rows that failed validation. One that comes again is listed once, under its latest run.",
        "rejects r JOIN source_runs s ON s.id = r.source_run_id",
        {
            "s.run_id": _RUN,
            "s.source": _SOURCE,
            "r.position": "Its line in the file, or its number in the crawl.",
            "r.reason": "What is wrong with it.",
            "r.row": "Its fields, people masked. NULL if it could not be parsed.",
        },
    ),
    View(
        "validations",
        "Each check on a source's new rows, and on the source as a whole.",
        "validations v JOIN source_runs s ON s.id = v.source_run_id",
        {
            "s.run_id": "The run that read the source.",
            "s.source": _SOURCE,
            "v.expectation": "What was expected.",
            "v.success": "Whether it held.",
            "v.rows_checked": "Rows looked at; NULL for a check on the whole source.",
            "v.rows_failed": "Rows that failed it.",
            "v.message": "What was found, if it failed.",
        },
    ),
]

# What models may learn from, and what they may be measured on. A repeated text counts once.
_SAME_TEXT_IN_TRAINING = """SELECT FROM comments other
    WHERE other.group_key = c.group_key AND other.split = 'train' AND other.deleted_at IS NULL"""
_INTERNAL_VIEWS = f"""
    CREATE OR REPLACE VIEW internal.training_comments AS
    SELECT id, revision, outlet, thread_id, tokens, split FROM comments c
    WHERE split = 'train' AND deleted_at IS NULL AND tokens <> ''
      AND (duplicate_of IS NULL OR NOT EXISTS ({_SAME_TEXT_IN_TRAINING} AND other.id < c.id));

    CREATE OR REPLACE VIEW internal.held_out_comments AS
    SELECT id, revision, outlet, thread_id, tokens, split FROM comments c
    WHERE split <> 'train' AND deleted_at IS NULL AND tokens <> ''
      AND NOT EXISTS ({_SAME_TEXT_IN_TRAINING});

    -- Background text that repeats a comment would count twice, or bring in a held-out one.
    CREATE OR REPLACE VIEW internal.embedding_texts AS
    SELECT id, revision FROM internal.training_comments
    UNION ALL
    SELECT id, revision FROM background_texts
    WHERE NOT EXISTS (SELECT FROM comments WHERE group_key = text_key)
"""


def create_views(connection: Connection) -> None:
    cursor = driver(connection).cursor()
    cursor.execute(_INTERNAL_VIEWS)
    for name, meaning, source, columns in VIEWS:
        selected = ", ".join(columns)
        cursor.execute(f"CREATE OR REPLACE VIEW public.{name} AS SELECT {selected} FROM {source}")
        cursor.execute(f"COMMENT ON VIEW public.{name} IS {sql.quote(meaning)}")
        for expression, about in columns.items():
            column = expression.split()[-1].split(".")[-1]
            cursor.execute(f"COMMENT ON COLUMN public.{name}.{column} IS {sql.quote(about)}")
