"""The commands that preserve a project, or share it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from belowline.cli.options import FormatOption, OutputFormat, Replace, current_project
from belowline.cli.output import print_rows
from flows.runtime.terminal import inert, log


def snapshot(
    name: Annotated[str | None, Argument(help="Without one, the snapshots are listed.")] = None,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write it as Parquet files.")
    ] = None,
    drop: Annotated[bool, Option("--drop", help="Delete it.")] = False,
    output: FormatOption = OutputFormat.table,
) -> None:
    """Freeze comments, labels, predictions and topics as they are now."""
    from belowline.services import snapshots

    if name is None:
        print_rows(*snapshots.listed(current_project()), output)
    elif drop:
        snapshots.drop(current_project(), name)
    else:
        snapshots.take(current_project(), name, export)


def backup(file: Path, replace: Replace = False) -> None:
    """Write the database, the settings and the secret key into one private file."""
    from belowline.services.backup import backup

    has_key = backup(current_project(), file, replace)
    held = ", the settings and the secret key" if has_key else " and the settings"
    risk = " and test names against pseudonyms" if has_key else ""
    print(
        f"{inert(str(file))} holds the database{held}, unencrypted.\n"
        f"Whoever has it can read every comment{risk}. Keep it private."
    )


def restore(file: Path, replace: Replace = False) -> None:
    """Fill this project from a backup."""
    from belowline.services.backup import restore

    restore(current_project(), file, replace)
    log.info("Restored. Files that were sources are not in a backup: see `belowline status`.")


def analyst(name: str) -> None:
    """Make a database role that can only read the views, and print its URL."""
    from belowline.services.snapshots import add_analyst

    url = add_analyst(current_project(), name)
    log.info("This role reads the public views and the snapshots, and nothing else.")
    print(inert(url))
