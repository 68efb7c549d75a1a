"""A deployment for `nightly`, with the schedule, and one for each stage."""

import asyncio
from collections.abc import Callable

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from flows.nightly import nightly, stage_flow
from flows.pending import STAGES
from flows.settings import Schedule

_SECONDS_BETWEEN_POLLS = 2


def serve(schedule: Schedule, when_ready: Callable[[], None]) -> None:
    """Runs what the schedule and the UI ask for, until interrupted."""

    async def run() -> None:
        # With the schedule left on and CANCEL_NEW, of several missed nights exactly one is run.
        runner = Runner("belowline", query_seconds=_SECONDS_BETWEEN_POLLS, pause_on_shutdown=False)
        one_at_a_time = ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        )
        cron = Cron(schedule.cron, timezone=schedule.timezone, slug="nightly")
        for flow in [nightly, *map(stage_flow, [*STAGES, "curves"])]:
            deployment = await flow.ato_deployment(
                flow.name,
                schedule=cron if flow is nightly else None,
                concurrency_limit=one_at_a_time,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            await runner.aadd_deployment(deployment)
        when_ready()
        await runner.start()

    asyncio.run(run())
