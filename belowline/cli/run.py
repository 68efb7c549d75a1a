"""`belowline run`."""

import shlex
from typing import Any, cast

from belowline.cli.output import print_attention, print_table
from belowline.cli.sources import add
from db.connection import connect
from db.errors import BelowlineError
from db.queries.project import SCRUB, chores
from flows.project.folder import Project
from flows.runtime import summary
from flows.server.launch import prefect_server

EXIT_CODES = {"succeeded": 0, "failed": 1, "degraded": 3}
_SLOW_TO_IMPORT = ("flows.nightly", "db.validation.rows", "flows.embed.flow", "flows.classify.flow")


def run(sources: list[str], given: dict[str, Any], retrain: bool, recrawl: bool) -> int:
    if given and not sources:
        raise BelowlineError("Options such as --since need the source that they are for.")
    for source in sources:
        add(source, given, is_read_next=True)
    project = Project.current()
    if not (project.settings().sources or _has_traces_to_clear(project)):
        raise BelowlineError(
            "There is no source yet. Try `belowline run FILE`, or `belowline demo`."
        )
    with project.database() as url, prefect_server(project, url, meanwhile=_SLOW_TO_IMPORT):
        report = run_night(url, retrain, recrawl)
    print_summary(report)
    if report.next_query:
        print(f"\nTry next:\n  belowline sql {shlex.quote(report.next_query)}")
    return EXIT_CODES[report.status]


def _has_traces_to_clear(project: Project) -> bool:
    """A project whose last source was forgotten still needs one run."""
    if not project.state.exists():
        return False
    with project.connection() as connection:
        return SCRUB in chores(connection)


def run_night(database_url: str, retrain: bool = False, recrawl: bool = False) -> summary.Summary:
    from flows.nightly import nightly
    from flows.runtime.run import StageError

    try:
        run_id = cast(int, nightly(retrain=retrain, recrawl=recrawl))  # Prefect unwraps the state.
    except StageError as error:
        run_id = error.run_id
    with connect(database_url) as connection:
        return summary.of_run(connection, run_id)


def run_stage(stage: str, **parameters: object) -> int:
    project = Project.current()
    with project.database() as url, prefect_server(project, url):
        from flows.nightly import stage_flow

        return int(stage_flow(stage)(**parameters, return_state=True).is_failed())


def print_summary(report: summary.Summary) -> None:
    print(f"\n{report.headline}")
    for table in report.tables:
        print_table(table.columns, table.rows, table.title)
    print_attention(report.attention)
