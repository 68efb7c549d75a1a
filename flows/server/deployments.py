"""Deployments for `nightly`, for each stage, and for each source that has a schedule."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterId,
    DeploymentFilterTags,
    FlowRunFilter,
    FlowRunFilterState,
    FlowRunFilterStateType,
)
from prefect.client.schemas.objects import (
    ConcurrencyLimitConfig,
    ConcurrencyLimitStrategy,
    StateType,
)
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from db.queries.runs import INTERRUPTED
from flows.follow import follow
from flows.nightly import nightly, stage_flow
from flows.project.folder import Project
from flows.project.settings import Settings
from flows.runtime.terminal import log
from flows.server.launch import PrefectServer
from flows.stages import STAGES

_SECONDS_BETWEEN_POLLS = 2
_POLLS_BETWEEN_CHECKS = 5
# With schedules left on at shutdown, of several missed nights exactly one is run.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


def serve(project: Project, server: PrefectServer, when_ready: Callable[[], None]) -> None:
    """Runs what the schedule and the UI ask for, until interrupted."""

    async def run() -> None:
        runner = _runner(project)
        await _free_slots(await _deploy(runner, project, server, settings := project.settings()))
        when_ready()
        watch = asyncio.create_task(_watch(runner, project, server, settings))
        await runner.start()
        watch.cancel()

    asyncio.run(run())


def _runner(project: Project) -> Runner:
    """Its folder would be /tmp/runner_storage, which only the machine's first user may write to."""
    usual, tempfile.tempdir = tempfile.tempdir, str(project.state / "prefect")
    try:
        return Runner("belowline", query_seconds=_SECONDS_BETWEEN_POLLS, pause_on_shutdown=False)
    finally:
        tempfile.tempdir = usual


async def _watch(
    runner: Runner, project: Project, server: PrefectServer, settings: Settings
) -> None:
    """Follows the settings, and starts the project's own servers again if they have died."""
    complaint = None
    while True:
        try:
            await asyncio.to_thread(server.revive)
            for _ in range(_POLLS_BETWEEN_CHECKS):
                if (now := project.settings()) != settings:
                    await _deploy(runner, project, server, now)
                    settings = now
                    log.info("The changed settings are in force.")
                project.heartbeat_path.touch()
                await asyncio.sleep(_SECONDS_BETWEEN_POLLS)
            complaint = None
        except Exception as error:  # The schedule goes on as it was.
            if complaint != str(error):
                log.warning("%s", complaint := str(error))
            await asyncio.sleep(_SECONDS_BETWEEN_POLLS)


async def _deploy(
    runner: Runner, project: Project, server: PrefectServer, settings: Settings
) -> set[UUID]:
    # Other projects may use an existing server too.
    prefix = "" if server.is_own else f"{_as_name(project.folder.name)} "
    tag, kept = f"belowline {prefix}".strip(), set[UUID]()
    for flow, name, cron, parameters in _wanted(settings):
        deployment = await flow.ato_deployment(
            prefix + _as_name(name),
            schedule=cron and Cron(cron, timezone=settings.schedule.timezone, slug="settings"),
            parameters=parameters,
            tags=[tag],
            concurrency_limit=_ONE_AT_A_TIME,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        kept.add(await runner.aadd_deployment(deployment))
    async with get_client() as client:
        ours = DeploymentFilter(tags=DeploymentFilterTags(all_=[tag]))
        for stored in await client.read_deployments(deployment_filter=ours):
            if stored.id not in kept:
                await client.delete_deployment(stored.id)
    return kept


async def _free_slots(deployments: set[UUID]) -> None:
    """A run that died with the last `serve` still holds its slot, and would cancel every night."""
    unfinished = FlowRunFilterStateType(
        any_=[StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    )
    async with get_client() as client:
        for run in await client.read_flow_runs(
            deployment_filter=DeploymentFilter(id=DeploymentFilterId(any_=list(deployments))),
            flow_run_filter=FlowRunFilter(state=FlowRunFilterState(type=unfinished)),
        ):
            await client.set_flow_run_state(run.id, Crashed(message=INTERRUPTED), force=True)


def _wanted(settings: Settings) -> Iterator[tuple[Flow[..., Any], str, Any, dict[str, Any]]]:
    yield nightly, "nightly", settings.schedule.cron, {}
    for stage in [*STAGES, "curves"]:
        yield stage_flow(stage), stage, None, {}
    for name, cron in settings.schedule.sources.items():
        yield follow, name, cron, {"sources": [name]}


def _as_name(text: str) -> str:
    """Prefect refuses some marks in a name, and takes what follows a dot for a file's ending."""
    return text.translate(str.maketrans("/%&><.", "______"))
