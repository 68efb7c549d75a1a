"""The command that erases."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from belowline.cli.options import current_project
from belowline.cli.output import print_table
from db.errors import BelowlineError
from flows.runtime.terminal import log
from flows.runtime.wording import counted

if TYPE_CHECKING:
    from belowline.services.erasure import Extent


def forget(
    author: Annotated[str | None, Option(help="A name, or its pseudonym.")] = None,
    comment: Annotated[
        int | None, Option(min=1, max=2**63 - 1, help="Its id in `comments`.")
    ] = None,
    source: Annotated[str | None, Option(help="Its name in belowline.toml.")] = None,
    is_confirmed: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    allow_again: Annotated[
        bool, Option("--allow-again", help="Let a forgotten source be read anew.")
    ] = False,
) -> None:
    """Erase an author, a comment or a source for good."""
    from belowline.services import erasure

    def is_agreed(extent: "Extent") -> bool:
        _show(extent)
        return is_confirmed or _ask()

    if allow_again:
        if not source:
            raise BelowlineError("--allow-again needs the --source that was forgotten.")
        count = erasure.allow_again(current_project(), source)
        log.info("Its %s can be collected again.", counted(count, "comment"))
    elif erasure.forget(current_project(), author, comment, source, is_agreed):
        log.info(
            "Erased. The next run retrains the models that learned from it, and clears the last "
            "traces."
        )
    else:
        raise BelowlineError("Nothing was erased. --yes erases without asking.")


def _show(extent: "Extent") -> None:
    listed = ", ".join(counted(count, what) for what, count in extent.counts.items())
    print(f"This erases {listed}, also from snapshots, and keeps them out from now on.")
    print("It cannot be undone. If a model has learned from them, pins are lifted.")
    if extent.examples:
        print_table(["id", "outlet", "text"], extent.examples, "The newest")


def _ask() -> bool:
    try:
        return typer.confirm("\nErase?", err=True)
    except typer.Abort:
        print(file=sys.stderr)
        return False
