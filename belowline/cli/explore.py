"""The commands that look for words and comments."""

from datetime import datetime
from typing import Annotated

from typer import Option

from belowline.cli.options import DAY, Count, FormatOption, OutputFormat, current_project
from belowline.cli.output import print_rows
from flows.runtime.terminal import log

_CHARACTERS_IN_A_TABLE = 300


def similar(word: str, k: Count = 10, output: FormatOption = OutputFormat.table) -> None:
    """Show the words that are used most like a word."""
    from belowline.services.words import similar

    print_rows(*similar(current_project(), word, k), output)


def analogy(
    a: str, b: str, c: str, k: Count = 10, output: FormatOption = OutputFormat.table
) -> None:
    """A is to B as C is to what?"""
    from belowline.services.words import analogy

    print_rows(*analogy(current_project(), a, b, c, k), output)


def search(
    text: str,
    outlet: Annotated[str | None, Option(help="Only this outlet.")] = None,
    thread: Annotated[
        str | None, Option(help="Only this thread: its id, address or title.")
    ] = None,
    since: Annotated[datetime | None, Option(formats=DAY, help="From this day, in UTC.")] = None,
    until: Annotated[datetime | None, Option(formats=DAY, help="To the end of this day.")] = None,
    neural: Annotated[
        bool, Option("--neural", help="Go by the sentence encoder, in any language.")
    ] = False,
    k: Count = 10,
    output: FormatOption = OutputFormat.table,
) -> None:
    """Find comments by meaning and by their words. A question gets the sentences that answer it."""
    from analysis.text.sentences import shorten
    from belowline.services.search import COLUMNS, search_comments

    rows = search_comments(current_project(), text, outlet, thread, since, until, neural, k)
    if not rows:
        log.info("No comment fits.")
    if output == "table":
        rows = [(*row[:-1], shorten(row[-1], _CHARACTERS_IN_A_TABLE)) for row in rows]
    print_rows(COLUMNS, rows, output)
