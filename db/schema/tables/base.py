"""The metadata of all tables, and short ways to declare their columns."""

from typing import Any

from sqlalchemy import (
    Column,
    DateTime,
    Identity,
    Integer,
    MetaData,
    Text,
)

from db.connection import SCHEMA

metadata = MetaData(schema=SCHEMA)
Time = DateTime(timezone=True)

# A row with a `comment_id` goes when that comment is erased or purged, and one with a `model_id`
# when that model is pruned. A table that is an exception has one of these in its `info`.
OUTLIVES_PURGE, OUTLIVES_PRUNING = "outlives purge", "outlives pruning"


def id_column(kind: type[Integer] = Integer) -> Column[int]:
    return Column("id", kind, Identity(), primary_key=True)


def required(name: str, *details: Any, default: Any = None, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, server_default=default, **options)


def texts(*names: str) -> list[Column[str]]:
    return [Column(name, Text) for name in names]
