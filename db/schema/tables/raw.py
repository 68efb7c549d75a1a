"""These tables hold what sources have delivered, and what crawls and erasures must remember."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Sequence,
    Table,
    Text,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from db.schema.tables.base import OUTLIVES_PURGE, Time, id_column, metadata, required, texts
from db.schema.tables.runs import source_runs

# The pages that a crawl knows. `state` is a crawlers.engine.frontier.Visit, as JSON.
crawl_visits = Table(
    "crawl_visits",
    metadata,
    Column("source", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    required("id", BigInteger, Identity()),
    required("scope", Text),
    Column("thread_id", Text),
    required("is_due", Boolean),
    required("state", Text),
)

# Its ids are the source's own.
crawl_threads = Table(
    "crawl_threads",
    metadata,
    Column("source", Text, primary_key=True),
    Column("thread_id", Text, primary_key=True),
    required("outlet", Text),
    *(required(name, ARRAY(Text)) for name in ("comment_ids", "deleted_ids")),
    *(Column(name, BigInteger) for name in ("announced", "title_hash")),
    *(Column(name, Time) for name in ("first_comment_at", "last_comment_at")),
    required("first_seen_at", Time, default=func.now()),
)

comment_ids = Sequence("comment_ids", metadata=metadata)

# Every version of every comment, with its text as published. A row's id is its `revision`.
raw_comments = Table(
    "raw_comments",
    metadata,
    id_column(BigInteger),
    required("source_run_id", Integer),
    required("position", BigInteger),
    required("key", LargeBinary, index=True),
    required("digest", BigInteger),
    # See crawlers.ingest.identity for these two.
    Column("content_hash", BigInteger, index=True),
    required("numbering", BigInteger, default="0"),
    required("comment_id", BigInteger),
    required("is_new", Boolean),
    *texts("problem", "outlet", "thread_external_id", "thread_title", "thread_author"),
    *texts("thread_url", "external_id", "parent_external_id", "author", "title", "text", "url"),
    *texts("split", "date_text", "date_precision"),
    Column("created_at", Time),
    required("is_date_relative", Boolean),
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
    required("id", BigInteger, Identity()),
    *(required(name, LargeBinary) for name in ("key", "id_key")),
    *(required(name, BigInteger) for name in ("numbering", "content_hash")),
    Index("aliases_by_content", "id_key", "content_hash"),
    Index("aliases_by_numbering", "id_key", "numbering"),
    info={OUTLIVES_PURGE: True},
)

# Columns of `extra` that release 0.1.0 stored, and that may be about people. No view shows them.
withheld_columns = Table(
    "withheld_columns",
    metadata,
    *(Column(name, BigInteger, primary_key=True) for name in ("comment_id", "revision")),
    required("extra", JSONB),
)

# Sites whose exports give users a number in place of a name.
sites = Table(
    "sites",
    metadata,
    Column("name", Text, primary_key=True),
    # The source that first brought it, and a hash of its export's first comment.
    Column("source", Text),
    Column("first_comment", BigInteger),
    required("is_in_pseudonyms", Boolean, default="true"),
)

rejects = Table(
    "rejects",
    metadata,
    id_column(BigInteger),
    required("source_run_id", ForeignKey(source_runs.c.id), index=True),
    required("position", BigInteger),
    required("digest", BigInteger, index=True),
    required("reason", Text),
    Column("row", JSONB(none_as_null=True)),
    required("first_seen_at", Time, default=func.now()),
    # A reason may quote the row. Its cause quotes nothing, so it may be shown anywhere.
    required("cause", Text),
)

# Hashes of what was erased, by which it is known when it comes again: see db.keys.
forgotten = Table(
    "forgotten",
    metadata,
    Column("mark", LargeBinary, primary_key=True),
    required("about", Text),
    Column("numbering", BigInteger, primary_key=True, server_default="0"),
    Column("written_on", Date),
)
