"""The record of each read of a source."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from db.tables import ROW_COUNTS, rejects, source_runs

_READS_THAT_SET_THE_USUAL = 7


def begin(connection: Connection, run_id: int, source: str) -> int:
    added = insert(source_runs).values(run_id=run_id, source=source).returning(source_runs.c.id)
    return int(connection.execute(added).scalar_one())


def save(connection: Connection, source_run_id: int, **values: object) -> None:
    connection.execute(update(source_runs).where(source_runs.c.id == source_run_id).values(values))


def save_counts(
    connection: Connection,
    source_run_id: int,
    counts: Mapping[str, int],
    profile: Mapping[str, int],
) -> None:
    rows = {name: counts.get(name, 0) for name in ROW_COUNTS}
    save(connection, source_run_id, rows_read=sum(rows.values()), profile=dict(profile), **rows)


def earlier_reads(connection: Connection, source: str, before: int) -> Sequence[Row[Any]]:
    """The latest first."""
    return connection.execute(
        select(source_runs)
        .where(source_runs.c.source == source, source_runs.c.id < before)
        .order_by(source_runs.c.id.desc())
        .limit(_READS_THAT_SET_THE_USUAL)
    ).all()


def repeat(connection: Connection, source_run_id: int, earlier: Row[Any]) -> None:
    """Records what reading an unchanged file again would find, without reading it."""
    counts = {
        "rows_unchanged": earlier.rows_read - earlier.rows_skipped - earlier.rows_rejected,
        "rows_skipped": earlier.rows_skipped,
        "rows_rejected": earlier.rows_rejected,
    }
    profile = {key: n for key, n in earlier.profile.items() if not key.startswith("new")}
    save_counts(connection, source_run_id, counts, profile)
    connection.execute(
        update(rejects)
        .where(rejects.c.source_run_id == earlier.id)
        .values(source_run_id=source_run_id)
    )


def unchecked(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(
        select(source_runs).where(~source_runs.c.is_checked).order_by(source_runs.c.id)
    ).all()


def get(connection: Connection, source_run_id: int) -> Row[Any]:
    return connection.execute(select(source_runs).where(source_runs.c.id == source_run_id)).one()
