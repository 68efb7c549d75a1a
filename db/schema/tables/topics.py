"""Topics, and the comments that have them."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY

from db.schema.tables.base import Time, id_column, metadata, required

# A row outlives the builds that find its topic, and holds what users have made of it.
topics = Table(
    "topics",
    metadata,
    id_column(),
    required("name", Text),
    # This is belowline's own name. Another `name` is the user's.
    required("given_name", Text),
    required("words", ARRAY(Text), default="{}"),
    required("example_ids", ARRAY(BigInteger), default="{}"),
    *(Column(name, Double) for name in ("coherence", "x", "y")),
    *(required(name, Boolean, default="false") for name in ("is_found", "is_new", "is_hidden")),
    Column("merged_into", ForeignKey("topics.id")),
    required("first_seen_at", Time, default=func.now()),
    CheckConstraint("btrim(name) <> ''", "name_is_not_blank"),
)

dropped_words = Table("dropped_words", metadata, Column("word", Text, primary_key=True))

# It repeats the fields that `topic_counts` went by, so that a change can be taken out there.
comment_topics = Table(
    "comment_topics",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("comment_id", BigInteger, primary_key=True),
    required("outlet", Text),
    required("week", Date),
    Column("rating", Double),
    required("topic_ids", ARRAY(Integer)),
    required("weights", ARRAY(REAL)),
)

# Topic 0 stands for all comments, and the week -infinity for undated ones.
topic_counts = Table(
    "topic_counts",
    metadata,
    *(Column(name, Integer, primary_key=True) for name in ("model_id", "topic_id")),
    Column("outlet", Text, primary_key=True),
    Column("week", Date, primary_key=True),
    *(required(name, Integer) for name in ("comments", "ratings")),
    required("rating_sum", Double),
)
