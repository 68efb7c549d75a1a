"""Model versions with their weights and metrics, and what the embeddings give."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from db.schema.tables.base import OUTLIVES_PRUNING, Time, id_column, metadata, required, texts
from db.schema.tables.runs import runs

models = Table(
    "models",
    metadata,
    id_column(),
    required("run_id", ForeignKey(runs.c.id)),
    required("kind", Text),
    required("subject", Text),
    # It is candidate, current, retired or declined.
    required("state", Text),
    required("created_at", Time, default=func.clock_timestamp()),
    Column("embedding_id", ForeignKey("models.id")),
    Column("encoder_id", ForeignKey("models.id")),
    # It has learned from comments up to this revision.
    required("revision", BigInteger),
    required("rows_trained", BigInteger),
    required("settings", JSONB),
    required("library_versions", JSONB),
    # These two are for classifiers.
    required("is_calibrated", Boolean, default="true"),
    required("headline_split", Text, default="test"),
    # A tainted model may have learned from comments that have been erased since.
    required("is_tainted", Boolean, default="false"),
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
    required("data", LargeBinary),
    info={OUTLIVES_PRUNING: True},  # `prune` itself decides which chunks go.
)

metrics = Table(
    "metrics",
    metadata,
    id_column(BigInteger),
    required("run_id", ForeignKey(runs.c.id)),
    required("model_id", ForeignKey(models.c.id), index=True),
    *texts("member", "split", "label", "predicted_label"),
    required("name", Text),
    *(Column(name, Double) for name in ("value", "low", "high", "chance")),
    Column("n", BigInteger),
    info={OUTLIVES_PRUNING: True},
)

comment_vectors = Table(
    "comment_vectors",
    metadata,
    Column("comment_id", BigInteger, primary_key=True, autoincrement=False),
    required("revision", BigInteger),
    required("model_id", Integer),
    required("embedding", HALFVEC(256)),
    info={OUTLIVES_PRUNING: True},  # They serve search until they have drifted too far.
)

# The current sentence encoder's: one for search, and one for classifiers.
sentence_vectors = Table(
    "sentence_vectors",
    metadata,
    Column("comment_id", BigInteger, primary_key=True, autoincrement=False),
    required("revision", BigInteger),
    required("model_id", Integer),
    *(required(name, HALFVEC()) for name in ("embedding", "features")),
    info={OUTLIVES_PRUNING: True},
)

# These hold the current FastText model's vectors of whole words, and of character n-grams.
word_vectors, word_pieces = (
    Table(
        name,
        metadata,
        Column("word", Text, primary_key=True),
        required("count", BigInteger),
        required("embedding", HALFVEC(100)),
    )
    for name in ("word_vectors", "word_pieces")
)

word_counts = Table(
    "word_counts",
    metadata,
    Column("word", Text, primary_key=True),
    Column("outlet", Text, primary_key=True),
    required("count", BigInteger),
)

# These texts are in `word_counts` and have been edited since.
words_to_uncount = Table(
    "words_to_uncount", metadata, required("outlet", Text), required("tokens", Text)
)
