"""Models, their quality, and what the embeddings give."""

from db.schema.views.view import RUN, View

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

VIEWS = [
    View(
        "metrics",
        "How good each model is, on comments whose text and thread the scoring fit has not seen.",
        "metrics s JOIN models m ON m.id = s.model_id",
        {
            "s.run_id": RUN,
            "s.model_id": "The model.",
            "m.subject": "The classifier, or what the embedding embeds.",
            "s.member": "One member of the classifier alone; NULL for the whole model.",
            "s.split": "What was measured on: test, validation, or another of the manual's list.",
            "s.label": "The true label; NULL for all labels together.",
            "s.name": "What was measured.",
            "s.value": "The result.",
            "s.low": "The lower end of its 95% interval.",
            "s.high": "The upper end of that interval.",
            "s.n": "How many comments it rests on.",
            "s.chance": "What guessing would reach.",
            "s.predicted_label": "In confusion rows, the label that was predicted.",
            "m.state = 'current' AS is_current": "Whether the model is the one in use.",
            "s.split = headline_split AS is_headline": "Whether this is the split to quote.",
        },
        is_in_snapshots=True,
    ),
    View(
        "models",
        "Every version of every model. A version never changes.",
        "models",
        {
            "id": "The version.",
            "kind": "doc2vec, fasttext, encoder, classifier or topics.",
            "subject": "The classifier's name, or what the embedding embeds.",
            "state = 'current' AS is_current": "Whether it is the one in use.",
            "created_at": "When it was trained.",
            "state": "candidate (still scoring), current, retired, or declined (it was worse).",
            "run_id": "The run that trained it.",
            "embedding_id": "The Doc2Vec version that a classifier was fitted on.",
            "encoder_id": "The sentence encoder that a classifier's neural members use.",
            "rows_trained": "How many texts it has learned from.",
            "settings": "What it was trained with.",
            "library_versions": "The libraries that trained it.",
        },
        is_in_snapshots=True,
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
        "thread_vectors",
        "The mean of up to 100 of each thread's comment vectors, without owners' responses.",
        "threads",
        {
            "id AS thread_id": "The thread.",
            "thread_vector(id)::real[] AS embedding": "256 numbers of length 1, or NULL.",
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
        "learning_curves",
        "Balanced accuracy with fewer labels or features, as `belowline curves` last found it.",
        "learning_curves ORDER BY classifier, varied, size",
        {
            "classifier": "The classifier.",
            "run_id": RUN,
            "varied": "labels or features.",
            "size": "How many of them were used.",
            "train": "The score on the comments learned from. Far above validation is overfitting.",
            "validation": "The score on others. If it still rises, more would help.",
        },
    ),
]
