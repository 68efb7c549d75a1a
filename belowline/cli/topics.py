"""The commands that list and curate topics."""

from typing import Annotated

import typer
from typer import Argument

from belowline.cli.options import FormatOption, OutputFormat, current_project
from belowline.cli.output import print_rows

app = typer.Typer(rich_markup_mode=None)

Topic = Annotated[int, Argument(help="Its id, from `belowline topics`.", min=1, max=2**31 - 1)]


@app.callback(invoke_without_command=True)
def topics(context: typer.Context, output: FormatOption = OutputFormat.table) -> None:
    """List the topics, or curate them."""
    if not context.invoked_subcommand:
        from belowline.services.topics import listed

        print_rows(*listed(current_project()), output)


@app.command()
def rename(topic: Topic, name: str) -> None:
    """Give a topic a name of your own."""
    _curate(topic, name=name)


@app.command()
def merge(topic: Topic, into: Topic) -> None:
    """Count the first topic as the second."""
    _curate(topic, merged_into=into)


@app.command()
def hide(topic: Topic) -> None:
    """Leave a topic out of the views and the report."""
    _curate(topic, is_hidden=True)


@app.command()
def restore(topic: Topic) -> None:
    """Undo a hide or a merge."""
    _curate(topic, is_hidden=False, merged_into=None)


@app.command()
def drop_word(word: str) -> None:
    """Keep a word out of all topics."""
    from belowline.services.topics import drop_word

    drop_word(current_project(), word)
    print("Dropped. The next run finds the topics without it.")


@app.command()
def rebuild() -> None:
    """Find the topics anew, now."""
    from belowline.services.runs import run_stage

    raise typer.Exit(run_stage(current_project(), "topics", retrain=True).status != "succeeded")


def _curate(topic: int, **values: object) -> None:
    from belowline.services.topics import curate

    curate(current_project(), topic, **values)
    print("Saved. It holds through every rebuild.")
