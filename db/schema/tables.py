"""The working tables, which may change with any migration. Users read the views."""

from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Sequence,
    Table,
    Text,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from db.connection import SCHEMA
from db.schema.shares import sums

metadata = MetaData(schema=SCHEMA)
Time = DateTime(timezone=True)

# A row with a `comment_id` goes when that comment is erased or purged, and one with a `model_id`
# when that model is pruned. A table that is an exception has one of these in its `info`.
OUTLIVES_PURGE, OUTLIVES_PRUNING = "outlives purge", "outlives pruning"


def tables_with(column: str, unless: str = "") -> list[str]:
    """The names of the tables that have this column, and do not have `unless` in their `info`."""
    return [t.name for t in metadata.tables.values() if column in t.c and unless not in t.info]


def _id(kind: type[Integer] = Integer) -> Column[int]:
    return Column("id", kind, Identity(), primary_key=True)


def _required(name: str, *details: Any, default: Any = None, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, server_default=default, **options)


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text) for name in names]


project = Table("project", metadata, Column("key_fingerprint", Text, primary_key=True))

# Work that is owed, and must not be lost with the command that called for it.
chores = Table("chores", metadata, Column("name", Text, primary_key=True))

# How far each stage has come, as the id of a raw comment. Those ids only grow.
progress = Table(
    "progress",
    metadata,
    Column("step", Text, primary_key=True),
    _required("revision", BigInteger),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    _required("flow", Text),
    _required("status", Text, default="running"),
    _required("started_at", Time, default=func.clock_timestamp()),
    Column("finished_at", Time),
    Column("prefect_run_id", Uuid),
)

run_stages = Table(
    "run_stages",
    metadata,
    Column("run_id", ForeignKey(runs.c.id), primary_key=True),
    Column("stage", Text, primary_key=True),
    _required("status", Text, default="running"),
    _required("started_at", Time, default=func.clock_timestamp()),
    Column("seconds", Double),
    _required("rows_in", BigInteger, default="0"),
    _required("rows_out", BigInteger, default="0"),
    Column("message", Text),
)

ROW_COUNTS = ("rows_new", "rows_changed", "rows_unchanged", "rows_skipped", "rows_rejected")

source_runs = Table(
    "source_runs",
    metadata,
    _id(),
    _required("run_id", ForeignKey(runs.c.id)),
    _required("source", Text, index=True),
    _required("status", Text, default="running"),
    *(_required(name, BigInteger, default="0") for name in ("rows_read", *ROW_COUNTS)),
    Column("message", Text),
    # Of a file that was read to its end: see crawlers.files.bookmark.
    Column("bookmark", JSONB(none_as_null=True)),
    # For rows that name none.
    _required("outlet", Text),
    _required("is_background", Boolean, default="false"),
    _required("is_crawl", Boolean, default="false"),
    *(Column(name, Integer) for name in ("requests", "pages_failed", "pages_waiting")),
    _required("is_capped", Boolean, default="false"),
    # What the checks on a source as a whole go by: how many rows had each field.
    _required("profile", JSONB, default="{}"),
    _required("is_checked", Boolean, default="false"),
)

# The pages that a crawl knows. `state` is a crawlers.engine.frontier.Visit, as JSON.
crawl_visits = Table(
    "crawl_visits",
    metadata,
    Column("source", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("id", BigInteger, Identity()),
    _required("scope", Text),
    Column("thread_id", Text),
    _required("is_due", Boolean),
    _required("state", Text),
)

# Its ids are the source's own.
crawl_threads = Table(
    "crawl_threads",
    metadata,
    Column("source", Text, primary_key=True),
    Column("thread_id", Text, primary_key=True),
    _required("outlet", Text),
    *(_required(name, ARRAY(Text)) for name in ("comment_ids", "deleted_ids")),
    *(Column(name, BigInteger) for name in ("announced", "title_hash")),
    *(Column(name, Time) for name in ("first_comment_at", "last_comment_at")),
    _required("first_seen_at", Time, default=func.now()),
)

comment_ids = Sequence("comment_ids", metadata=metadata)

# Every version of every comment, with its text as published. A row's id is its `revision`.
raw_comments = Table(
    "raw_comments",
    metadata,
    _id(BigInteger),
    _required("source_run_id", Integer),
    _required("position", BigInteger),
    _required("key", LargeBinary, index=True),
    _required("digest", BigInteger),
    # See crawlers.ingest.identity for these two.
    Column("content_hash", BigInteger, index=True),
    _required("numbering", BigInteger, default="0"),
    _required("comment_id", BigInteger),
    _required("is_new", Boolean),
    *_texts("problem", "outlet", "thread_external_id", "thread_title", "thread_author"),
    *_texts("thread_url", "external_id", "parent_external_id", "author", "title", "text", "url"),
    *_texts("split", "date_text", "date_precision"),
    Column("created_at", Time),
    _required("is_date_relative", Boolean),
    Column("rating", Double),
    Column("labels", JSONB),
    Column("extra", JSONB),
    info={OUTLIVES_PURGE: True},
)

# The ids that comments go by, other than the one that their key is made of.
aliases = Table(
    "aliases",
    metadata,
    Column("comment_id", BigInteger, primary_key=True),
    Column("source", Text, primary_key=True),
    _required("id", BigInteger, Identity()),
    *(_required(name, LargeBinary) for name in ("key", "id_key")),
    *(_required(name, BigInteger) for name in ("numbering", "content_hash")),
    Index("aliases_by_content", "id_key", "content_hash"),
    Index("aliases_by_numbering", "id_key", "numbering"),
    info={OUTLIVES_PURGE: True},
)

# Columns of `extra` that release 0.1.0 stored, and that may be about people. No view shows them.
withheld_columns = Table(
    "withheld_columns",
    metadata,
    *(Column(name, BigInteger, primary_key=True) for name in ("comment_id", "revision")),
    _required("extra", JSONB),
)

# Sites whose exports give users a number in place of a name.
sites = Table(
    "sites",
    metadata,
    Column("name", Text, primary_key=True),
    # The source that first brought it, and a hash of its export's first comment.
    Column("source", Text),
    Column("first_comment", BigInteger),
    _required("is_in_pseudonyms", Boolean, default="true"),
)

rejects = Table(
    "rejects",
    metadata,
    _id(BigInteger),
    _required("source_run_id", ForeignKey(source_runs.c.id), index=True),
    _required("position", BigInteger),
    _required("digest", BigInteger, index=True),
    _required("reason", Text),
    Column("row", JSONB(none_as_null=True)),
    _required("first_seen_at", Time, default=func.now()),
)

validations = Table(
    "validations",
    metadata,
    Column("source_run_id", ForeignKey(source_runs.c.id), primary_key=True),
    Column("expectation", Text, primary_key=True),
    _required("success", Boolean),
    Column("rows_checked", BigInteger),
    Column("rows_failed", BigInteger),
    Column("message", Text),
)

outlets = Table(
    "outlets",
    metadata,
    Column("key", Text, primary_key=True),
    _required("name", Text, unique=True),
    _required("words", BigInteger, default="0"),
)

threads = Table(
    "threads",
    metadata,
    _id(BigInteger),
    _required("key", LargeBinary, unique=True),
    _required("outlet", Text),
    _required("external_id", Text),
    *_texts("title", "url", "author"),
)

# The large tables have no foreign keys: each would cost a look-up for every row loaded.
comments = Table(
    "comments",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _required("key", LargeBinary, unique=True),
    # The raw comment that last changed the text.
    _required("revision", BigInteger, index=True),
    Column("thread_id", BigInteger, index=True),
    Column("parent_key", LargeBinary),
    Column("group_key", BigInteger),
    Column("duplicate_of", BigInteger),
    _required("source", Text),
    _required("outlet", Text),
    _required("split", Text),
    Column("created_at", Time),
    _required("first_seen_at", Time),
    Column("deleted_at", Time),
    Column("rating", Double),
    *_texts("external_id", "author", "date_precision", "date_text", "language", "url", "title"),
    Column("extra", JSONB),
    *_texts("text", "quoted_text", "tokens"),
    Index("ix_internal_comments_group", "group_key", "id"),
    Index("rated", "thread_id", postgresql_where=text("rating IS NOT NULL")),
    Index("to_purge", "id", postgresql_where=text("deleted_at IS NOT NULL AND text IS NOT NULL")),
)

comment_edits = Table(
    "comment_edits",
    metadata,
    Column("comment_id", ForeignKey(comments.c.id, ondelete="CASCADE"), primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    _required("replaced_at", Time),
    _required("text", Text),
)

# Text that only the embeddings learn from. Its ids come from `comment_ids` too.
background_texts = Table(
    "background_texts",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _required("revision", BigInteger, index=True),
    _required("text_key", BigInteger, unique=True),
    _required("tokens", Text),
)

duplicate_buckets = Table(
    "duplicate_buckets",
    metadata,
    Column("bucket", BigInteger, primary_key=True, autoincrement=False),
    _required("comment_id", BigInteger),
)

labels = Table(
    "labels",
    metadata,
    Column("comment_id", ForeignKey(comments.c.id, ondelete="CASCADE"), primary_key=True),
    Column("classifier", Text, primary_key=True),
    Column("origin", Text, primary_key=True, server_default="person"),
    _required("label", Text),
    _required("created_at", Time, default=func.now()),
    Column("picked_as", Text),
    Column("chance", Double),
    CheckConstraint("chance >= 1e-9 AND chance <= 1", "chance_is_above_0_and_at_most_1"),
    CheckConstraint("btrim(classifier) <> '' AND btrim(label) <> ''", "label_is_not_blank"),
    CheckConstraint("picked_as IN ('informative', 'random')", "picked_as_is_known"),
    Index("ix_internal_labels_classifier", "classifier"),
)

# How many labels each statement has touched. Rows are only added, so no writer waits for another.
label_changes = Table(
    "label_changes", metadata, _required("classifier", Text), _required("changes", BigInteger)
)

label_queue = Table(
    "label_queue",
    metadata,
    Column("classifier", Text, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True),
    # NULL once it is no longer offered.
    Column("position", Integer),
    _required("picked_as", Text),
)

rules = Table(
    "rules",
    metadata,
    _id(),
    *(_required(name, Text) for name in ("classifier", "name", "label", "condition")),
    # It has been tried on the comments up to this one.
    _required("revision", BigInteger, default="0"),
)

rule_matches = Table(
    "rule_matches",
    metadata,
    Column("comment_id", BigInteger, primary_key=True),
    Column("rule_id", ForeignKey(rules.c.id, ondelete="CASCADE"), primary_key=True, index=True),
)

models = Table(
    "models",
    metadata,
    _id(),
    _required("run_id", ForeignKey(runs.c.id)),
    _required("kind", Text),
    _required("subject", Text),
    # candidate, current, retired or declined
    _required("state", Text),
    _required("created_at", Time, default=func.clock_timestamp()),
    Column("embedding_id", ForeignKey("models.id")),
    Column("encoder_id", ForeignKey("models.id")),
    # It has learned from comments up to this revision.
    _required("revision", BigInteger),
    _required("rows_trained", BigInteger),
    _required("settings", JSONB),
    _required("library_versions", JSONB),
    # These two are for classifiers.
    _required("is_calibrated", Boolean, default="true"),
    _required("headline_split", Text, default="test"),
    Index(
        "one_current_model",
        "kind",
        "subject",
        unique=True,
        postgresql_where=text("state = 'current'"),
    ),
)

model_chunks = Table(
    "model_chunks",
    metadata,
    Column("model_id", ForeignKey(models.c.id), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("data", LargeBinary),
    info={OUTLIVES_PRUNING: True},  # `prune` itself decides which chunks go.
)

comment_vectors = Table(
    "comment_vectors",
    metadata,
    Column("comment_id", BigInteger, primary_key=True, autoincrement=False),
    _required("revision", BigInteger),
    _required("model_id", Integer),
    _required("embedding", HALFVEC(256)),
    info={OUTLIVES_PRUNING: True},  # They serve search until they have drifted too far.
)

# The current sentence encoder's: one for search, and one for classifiers.
sentence_vectors = Table(
    "sentence_vectors",
    metadata,
    Column("comment_id", BigInteger, primary_key=True, autoincrement=False),
    _required("revision", BigInteger),
    _required("model_id", Integer),
    *(_required(name, HALFVEC()) for name in ("embedding", "features")),
    info={OUTLIVES_PRUNING: True},
)

# Those of the current FastText model: of whole words, and of character n-grams.
word_vectors, word_pieces = (
    Table(
        name,
        metadata,
        Column("word", Text, primary_key=True),
        _required("count", BigInteger),
        _required("embedding", HALFVEC(100)),
    )
    for name in ("word_vectors", "word_pieces")
)

word_counts = Table(
    "word_counts",
    metadata,
    Column("word", Text, primary_key=True),
    Column("outlet", Text, primary_key=True),
    _required("count", BigInteger),
)

# Texts that are in `word_counts` and have been edited since.
words_to_uncount = Table(
    "words_to_uncount", metadata, _required("outlet", Text), _required("tokens", Text)
)

predictions = Table(
    "predictions",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True),
    _required("revision", BigInteger),
    Column("label", Text),
    Column("probability", Double),
    _required("is_accepted", Boolean),
    Column("reason", Text),
    _required("is_out_of_fold", Boolean, default="false"),
    # See analysis.classifiers.threads. With it, a thread that grows need not be read again.
    Column("reading", LargeBinary),
    Column("score", Double),
    # Of each label, where there are shares to estimate and more than two labels.
    Column("probabilities", ARRAY(REAL)),
    info={OUTLIVES_PURGE: True},  # They say that the comment is deleted.
)

metrics = Table(
    "metrics",
    metadata,
    _id(BigInteger),
    _required("run_id", ForeignKey(runs.c.id)),
    _required("model_id", ForeignKey(models.c.id), index=True),
    *_texts("member", "split", "label", "predicted_label"),
    _required("name", Text),
    *(Column(name, Double) for name in ("value", "low", "high", "chance")),
    Column("n", BigInteger),
    info={OUTLIVES_PRUNING: True},
)

classifiers = Table(
    "classifiers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("pinned_model_id", ForeignKey(models.c.id)),
    # The label of comments that no rule matches.
    *_texts("otherwise", "note"),
    # Labels that are newer have not been compared with the current model's predictions yet.
    _required("measured_at", Time, default=func.now()),
    # The sum of `label_changes` when its queue was last filled.
    Column("queued_at_changes", BigInteger),
    # When the labels that have changed will have waited long enough for a challenger.
    Column("refit_at", Time),
    # The sum of `label_changes` when its strata were found.
    Column("sampled_at_changes", BigInteger),
)

class_words = Table(
    "class_words",
    metadata,
    _required("model_id", ForeignKey(models.c.id), index=True),
    _required("label", Text),
    _required("rank", Integer),
    _required("word", Text),
    _required("weight", Double),
)

typical_comments = Table(
    "typical_comments",
    metadata,
    _required("model_id", ForeignKey(models.c.id), index=True),
    _required("label", Text),
    _required("rank", Integer),
    _required("comment_id", BigInteger),
)

# Runs of comments that had a chance of a random label: see analysis.estimates.strata.
strata = Table(
    "strata",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("classifier", "outlet")),
    Column("month", Date, primary_key=True),
    Column("first_id", BigInteger, primary_key=True),
    _required("last_id", BigInteger),
    # A label stands for `weight` comments or, if it states its chance, for `scale` over that.
    *(_required(name, Double) for name in ("weight", "scale")),
    _required("found_at", Time, default=func.statement_timestamp()),
)

# What `prevalence` is estimated from.
_TYPES: dict[str, Any] = {"integer": Integer, "bigint": BigInteger, "double precision": Double}
_TYPES |= {"text": Text, "jsonb": JSONB, "timestamptz": Time}
share_sums = Table(
    "share_sums",
    metadata,
    _required("outlet", Text),
    _required("month", Date),
    *(Column(name, _TYPES[kind]) for name, kind in sums.COLUMNS.items()),
)

precision_recall = Table(
    "precision_recall",
    metadata,
    _required("model_id", ForeignKey(models.c.id), index=True),
    _required("label", Text),
    *(_required(name, Double) for name in ("threshold", "precision", "recall")),
    _required("is_chosen", Boolean),
)

learning_curves = Table(
    "learning_curves",
    metadata,
    _required("classifier", Text),
    _required("run_id", ForeignKey(runs.c.id)),
    _required("varied", Text),
    _required("size", BigInteger),
    *(_required(name, Double) for name in ("train", "validation")),
)

# A row outlives the builds that find its topic, and holds what users have made of it.
topics = Table(
    "topics",
    metadata,
    _id(),
    _required("name", Text),
    # belowline's own. Another `name` is the user's.
    _required("given_name", Text),
    _required("words", ARRAY(Text), default="{}"),
    _required("example_ids", ARRAY(BigInteger), default="{}"),
    *(Column(name, Double) for name in ("coherence", "x", "y")),
    *(_required(name, Boolean, default="false") for name in ("is_found", "is_new", "is_hidden")),
    Column("merged_into", ForeignKey("topics.id")),
    _required("first_seen_at", Time, default=func.now()),
    CheckConstraint("btrim(name) <> ''", "name_is_not_blank"),
)

dropped_words = Table("dropped_words", metadata, Column("word", Text, primary_key=True))

# With the fields that `topic_counts` went by, so that a change can be taken out of those.
comment_topics = Table(
    "comment_topics",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True),
    _required("outlet", Text),
    _required("week", Date),
    Column("rating", Double),
    _required("topic_ids", ARRAY(Integer)),
    _required("weights", ARRAY(REAL)),
)

# Topic 0 stands for all comments, and the week -infinity for undated ones.
topic_counts = Table(
    "topic_counts",
    metadata,
    *(Column(name, Integer, primary_key=True) for name in ("model_id", "topic_id")),
    Column("outlet", Text, primary_key=True),
    Column("week", Date, primary_key=True),
    *(_required(name, Integer) for name in ("comments", "ratings")),
    _required("rating_sum", Double),
)

# Hashes of what was erased, by which it is known when it comes again: see db.keys.
forgotten = Table(
    "forgotten",
    metadata,
    Column("mark", LargeBinary, primary_key=True),
    _required("about", Text),
    Column("numbering", BigInteger, primary_key=True, server_default="0"),
    Column("written_on", Date),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("schema", Text, primary_key=True),
    _required("created_at", Time, default=func.now()),
)
