"""The commands that show a project through SQL."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from belowline.cli.options import FormatOption, OutputFormat, current_project


def demo(
    folder: Annotated[Path, Option(help="Where the demo's project goes.")] = Path("belowline-demo"),
    serve: Annotated[
        bool, Option("--serve", help="Keep the sites and the UI up afterwards.")
    ] = False,
) -> None:
    """Run two nights on three made-up news sites."""
    from belowline.cli.demo_tour import tour

    raise typer.Exit(tour(folder, serve))


def sql(
    query: Annotated[str | None, Argument(help="Without one, psql opens.")] = None,
    output: FormatOption = OutputFormat.table,
) -> None:
    """Run a query, or open psql."""
    from belowline.cli.queries import open_psql, print_query

    project = current_project()
    with project.database() as url:
        if query is None:
            raise typer.Exit(open_psql(project, url))
        print_query(url, query, output)
