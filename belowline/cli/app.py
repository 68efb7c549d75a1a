"""The command line. Each command imports what it needs, which keeps `--help` quick."""

import gc
import os
import signal
import sys
import threading
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from belowline.cli import topics
from belowline.cli.options import (
    DAY,
    Classifier,
    Columns,
    Count,
    DateOrder,
    Delay,
    Encoding,
    Format,
    FormatOption,
    KeepColumns,
    Moderation,
    Outlet,
    Platform,
    Replace,
    Since,
    Until,
)
from db.errors import BelowlineError, first_line
from flows.runtime.terminal import inert, show_messages

_SERVERS_CLIENTS = ("psycopg", "sqlalchemy", "prefect", "httpx", "httpcore")
# The classes of errors that a user's own constraint, or a table that is gone, can cause.
_REFUSALS = ("23", "2B", "42")

app = typer.Typer(
    help="Collect reader comments into Postgres, and keep models and predictions up to date.\n\n"
    "The project is the working folder, or BELOWLINE_HOME.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(topics.app, name="topics")


def _given(context: typer.Context) -> dict[str, Any]:
    """The options that describe a source, as the keys of its table in belowline.toml."""
    from belowline.cli.sources import options

    return options(context.params)


@app.command()
def run(
    context: typer.Context,
    sources: Annotated[list[str] | None, Argument(help="Addresses or files to add first.")] = None,
    outlet: Outlet = None,
    columns: Columns = None,
    keep_columns: KeepColumns = None,
    since: Since = None,
    until: Until = None,
    platform: Platform = None,
    delay_seconds: Delay = None,
    recrawl: Annotated[bool, Option("--recrawl", help="Visit every known thread again.")] = False,
    retrain: Annotated[bool, Option("--retrain", help="Train all models afresh.")] = False,
) -> None:
    """Run the nightly flow now, on all sources."""
    from belowline.cli.run import run

    raise typer.Exit(run(sources or [], _given(context), retrain, recrawl))


@app.command()
def demo(
    folder: Annotated[Path, Option(help="Where the demo's project goes.")] = Path("belowline-demo"),
    serve: Annotated[
        bool, Option("--serve", help="Keep the sites and the UI up afterwards.")
    ] = False,
) -> None:
    """Run two nights on three made-up news sites."""
    from belowline.demo.tour import tour

    raise typer.Exit(tour(folder, serve))


@app.command()
def serve(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="The UI's port; at first 4200.")
    ] = None,
) -> None:
    """Keep the schedule, the Prefect UI and Postgres running."""
    from belowline.cli.serve import serve

    serve(port)


@app.command()
def sql(
    query: Annotated[str | None, Argument(help="Without one, psql opens.")] = None,
    output: FormatOption = Format.table,
) -> None:
    """Run a query, or open psql."""
    from belowline.cli.sql import sql

    raise typer.Exit(sql(query, output))


@app.command()
def status() -> None:
    """Show sources, runs, models and what needs attention."""
    from belowline.cli.status import status

    status()


@app.command()
def report(
    file: Annotated[Path | None, Argument(help="Without one, belowline-report.html.")] = None,
) -> None:
    """Write the HTML report."""
    from belowline.cli.report import report

    report(file)


@app.command()
def add(
    context: typer.Context,
    source: Annotated[str, Argument(help="An address, a file or folder, or a source to change.")],
    outlet: Outlet = None,
    columns: Columns = None,
    keep_columns: KeepColumns = None,
    since: Since = None,
    until: Until = None,
    platform: Platform = None,
    delay_seconds: Delay = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    moderation_labels: Moderation = False,
    background: Annotated[
        bool, Option("--background", help="Train embeddings on it, and nothing else.")
    ] = False,
) -> None:
    """Remember a source for the next run."""
    from belowline.cli.sources import add

    add(source, _given(context))


@app.command()
def preview(
    context: typer.Context,
    source: Annotated[str, Argument(help="An address, a saved page, a file, or a source.")],
    output: FormatOption = Format.table,
    outlet: Outlet = None,
    columns: Columns = None,
    keep_columns: KeepColumns = None,
    since: Since = None,
    until: Until = None,
    platform: Platform = None,
    delay_seconds: Delay = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    moderation_labels: Moderation = False,
) -> None:
    """Show the comments that a source gives. Stores nothing."""
    from belowline.cli.preview import preview

    preview(source, _given(context), output)


@app.command()
def predict(
    context: typer.Context,
    classifier: Classifier,
    file: Annotated[str, Argument(help="A file of comments.")],
    output: FormatOption = Format.table,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Score a file's comments, in order. Stores nothing."""
    from belowline.cli.predict import predict

    predict(classifier, file, _given(context), output)


@app.command()
def explain(
    classifier: Classifier,
    text: Annotated[str | None, Argument(help="Without one, many comments are added up.")] = None,
    title: Annotated[str | None, Option(help="The title of the text's thread.")] = None,
    file: Annotated[
        str | None, Option(help="Add up this file's comments, not stored ones.")
    ] = None,
    count: Annotated[int, Option("--comments", min=1, max=100_000, help="How many.")] = 200,
    output: FormatOption = Format.table,
) -> None:
    """Show the words that move a prediction."""
    from belowline.cli.explain import explain_many, explain_text

    if text is None:
        explain_many(classifier, file, count, output)
    else:
        explain_text(classifier, text, title, output)


@app.command()
def label(
    classifier: Classifier,
    labels: Annotated[str | None, Option(metavar="A,B", help="For a new classifier.")] = None,
    only_random: Annotated[
        bool, Option("--random", help="Only random comments, which measure the classifier.")
    ] = False,
) -> None:
    """Label the most useful comments, one key each."""
    from belowline.cli.label import label

    label(classifier, labels, only_random)


@app.command()
def shares(
    classifier: Classifier,
    by: Annotated[str, Option(metavar="KEYS", help="Such as outlet,month or topic.")] = "",
    differences: Annotated[bool, Option("--differences", help="Compare the groups.")] = False,
    trend: Annotated[bool, Option("--trend", help="Each group's change in a year.")] = False,
    output: FormatOption = Format.table,
) -> None:
    """Estimate how common each label is, with 95% intervals."""
    from belowline.cli.shares import shares

    shares(classifier, by, differences, trend, output)


@app.command()
def curves(classifier: Classifier, output: FormatOption = Format.table) -> None:
    """Show whether more labels would help, and whether a classifier overfits."""
    from belowline.cli.models import curves

    raise typer.Exit(curves(classifier, output))


@app.command()
def pin(
    classifier: Classifier,
    model: Annotated[int | None, Argument(help="Its id; without one, the current model.")] = None,
) -> None:
    """Keep one model of a classifier, whatever labels come."""
    from belowline.cli.models import pin

    raise typer.Exit(pin(classifier, model))


@app.command()
def rollback(classifier: Classifier) -> None:
    """Go back to a classifier's previous model, and pin it."""
    from belowline.cli.models import pin

    raise typer.Exit(pin(classifier, None, previous=True))


@app.command()
def unpin(classifier: Classifier) -> None:
    """Let a classifier learn again."""
    from belowline.cli.models import unpin

    unpin(classifier)


@app.command()
def similar(word: str, k: Count = 10, output: FormatOption = Format.table) -> None:
    """Show the words that are used most like a word."""
    from belowline.cli.explore import similar

    similar(word, k, output)


@app.command()
def analogy(a: str, b: str, c: str, k: Count = 10, output: FormatOption = Format.table) -> None:
    """A is to B as C is to what?"""
    from belowline.cli.explore import analogy

    analogy(a, b, c, k, output)


@app.command()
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
    output: FormatOption = Format.table,
) -> None:
    """Find comments by meaning and by their words. A question gets the sentences that answer it."""
    from belowline.cli.explore import search_comments

    search_comments(text, outlet, thread, since, until, neural, k, output)


@app.command()
def forget(
    author: Annotated[str | None, Option(help="A name, or its pseudonym.")] = None,
    comment: Annotated[
        int | None, Option(min=1, max=2**63 - 1, help="Its id in `comments`.")
    ] = None,
    source: Annotated[str | None, Option(help="Its name in belowline.toml.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    allow_again: Annotated[
        bool, Option("--allow-again", help="Let a forgotten source be read anew.")
    ] = False,
) -> None:
    """Erase an author, a comment or a source for good."""
    from belowline.cli import forget

    if allow_again:
        forget.allow_again(source)
    else:
        forget.forget(author, comment, source, yes)


@app.command()
def snapshot(
    name: Annotated[str | None, Argument(help="Without one, the snapshots are listed.")] = None,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write it as Parquet files.")
    ] = None,
    drop: Annotated[bool, Option("--drop", help="Delete it.")] = False,
    output: FormatOption = Format.table,
) -> None:
    """Freeze comments, labels, predictions and topics as they are now."""
    from belowline.cli.backup import snapshot

    snapshot(name, export, drop, output)


@app.command()
def backup(file: Path, replace: Replace = False) -> None:
    """Write the database, the settings and the secret key into one private file."""
    from belowline.cli.backup import backup

    backup(file, replace)


@app.command()
def restore(file: Path, replace: Replace = False) -> None:
    """Fill this project from a backup."""
    from belowline.cli.backup import restore

    restore(file, replace)


@app.command()
def analyst(name: str) -> None:
    """Make a database role that can only read the views, and print its URL."""
    from belowline.cli.backup import analyst

    analyst(name)


def _keep_interrupts(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that happens to arrive in a destructor, so it is sent again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    show_messages()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # Imports and batches make many objects and little garbage.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _keep_interrupts
    try:
        app()
    except (BelowlineError, OSError) as error:
        sys.exit(inert(str(error)))
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _SERVERS_CLIENTS:
            raise
        # Prefect's own trouble is mostly an echo of what came first.
        while error.__context__ and isinstance(error.__context__, Exception):
            if "psycopg" in type(error).__module__:
                break
            error = error.__context__
        if (getattr(getattr(error, "orig", error), "sqlstate", None) or "")[:2] in _REFUSALS:
            sys.exit(inert(f"Postgres refuses: {first_line(error)}"))
        advice = "What was done is kept. Check Postgres and its disk space, and run again."
        print(inert(f"A server failed: {first_line(error)}\n{advice}"), file=sys.stderr, flush=True)
        os._exit(1)  # Prefect would go on trying to deliver its logs.
