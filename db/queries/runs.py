"""The record of runs and their stages."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, func, insert, select, update

from db.schema.tables.runs import run_stages, runs, source_runs

INTERRUPTED = "It was interrupted. What it had committed is kept."


def close_interrupted(connection: Connection) -> list[UUID]:
    """Closes the runs that the lock's holder knows to be dead, and returns Prefect's ids."""
    for table in (run_stages, source_runs):
        stale = update(table).where(table.c.status == "running")
        connection.execute(stale.values(status="failed", message=INTERRUPTED))
    closed = update(runs).where(runs.c.status == "running").values(status="failed")
    return list(filter(None, connection.execute(closed.returning(runs.c.prefect_run_id)).scalars()))


def begin(connection: Connection, flow: str, prefect_run_id: UUID | None) -> int:
    added = insert(runs).values(flow=flow, prefect_run_id=prefect_run_id).returning(runs.c.id)
    return int(connection.execute(added).scalar_one())


def finish(connection: Connection, run_id: int, status: str) -> None:
    ended = update(runs).where(runs.c.id == run_id)
    connection.execute(ended.values(status=status, finished_at=func.clock_timestamp()))


def begin_stage(connection: Connection, run_id: int, stage: str) -> None:
    connection.execute(insert(run_stages).values(run_id=run_id, stage=stage))


def finish_stage(connection: Connection, run_id: int, stage: str, **outcome: object) -> None:
    seconds = func.extract("epoch", func.clock_timestamp() - run_stages.c.started_at)
    ended = update(run_stages).where(run_stages.c.run_id == run_id, run_stages.c.stage == stage)
    connection.execute(ended.values(seconds=seconds, **outcome))


def stages(connection: Connection, run_id: int) -> Sequence[Row[Any]]:
    of_run = select(run_stages).where(run_stages.c.run_id == run_id)
    return connection.execute(of_run.order_by(run_stages.c.started_at)).all()


def sources(connection: Connection, run_id: int) -> Sequence[Row[Any]]:
    of_run = select(source_runs).where(source_runs.c.run_id == run_id)
    return connection.execute(of_run.order_by(source_runs.c.id)).all()
