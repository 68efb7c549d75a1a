"""`belowline topics`."""

from typing import Annotated, Any

import typer
from typer import Argument

from belowline.cli.options import Format, FormatOption
from db.errors import BelowlineError, first_line

app = typer.Typer(rich_markup_mode=None)

Topic = Annotated[int, Argument(help="Its id, from `belowline topics`.", min=1, max=2**31 - 1)]


@app.callback(invoke_without_command=True)
def topics(context: typer.Context, output: FormatOption = Format.table) -> None:
    """List the topics, or curate them."""
    if context.invoked_subcommand:
        return
    from belowline.cli.output import print_rows
    from db.queries import topics
    from flows.project.folder import Project

    with Project.current().connection() as connection:
        rows = topics.listed(connection)
    if not rows:
        raise BelowlineError("There are no topics yet. `belowline status` says why.")
    print_rows(["id", "name", "comments", "is_new", "words"], rows, output)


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
    from db.queries import topics
    from flows.project.folder import Project

    if len(word.split()) != 1:
        raise BelowlineError(f"{word!r} is not one word.")
    with Project.current().connection() as connection:
        topics.drop_word(connection, word)
        connection.commit()
    print("Dropped. The next run finds the topics without it.")


@app.command()
def rebuild() -> None:
    """Find the topics anew, now."""
    from belowline.cli.run import run_stage

    raise typer.Exit(run_stage("topics", retrain=True))


def _curate(topic: int, **values: Any) -> None:
    from sqlalchemy.exc import DBAPIError

    from db.queries import topics
    from flows.project.folder import Project

    with Project.current().connection() as connection:
        try:
            exists = topics.curate(connection, topic, **values)
        except DBAPIError as error:
            raise BelowlineError(first_line(error)) from None
        if not exists:
            raise BelowlineError(f"There is no topic {topic}. `belowline topics` lists them.")
        connection.commit()
    print("Saved. It holds through every rebuild.")
