"""`belowline forget`."""

import re
import sys

import typer

from belowline.output import print_table
from db import lock
from db.connection import connect
from db.errors import BelowlineError
from db.queries import erasure
from db.queries.erasure import Target
from db.queries.project import remember_key
from flows import erasing, settings
from flows.project import Project
from flows.terminal import log
from flows.wording import counted

_PSEUDONYM = re.compile(r"u[\da-f]{16}")
_EXAMPLES = 5


def forget(author: str | None, comment: int | None, source: str | None, is_confirmed: bool) -> None:
    if sum(choice is not None for choice in (author, comment, source)) != 1:
        raise BelowlineError("Name one of --author, --comment and --source.")
    project = Project.current()
    with project.database() as url, connect(url) as connection:
        if author is not None:
            pseudonyms = project.pseudonyms(connection, keep_names=False)
            remember_key(connection, pseudonyms.fingerprint)
            connection.commit()
            if not (pseudonym := author if _PSEUDONYM.fullmatch(author) else pseudonyms.of(author)):
                raise BelowlineError(f"{author!r} stands for no one person. Use --comment.")
            target = Target.of_author(author, pseudonym)
        else:
            target = Target.of_comment(comment) if comment else Target.of_source(source or "")
        counts = erasure.select(connection, target)
        if not any(counts.values()) and author is None and source not in project.settings().sources:
            raise BelowlineError("There is no such comment or source.")
        _show(counts, erasure.examples(connection, _EXAMPLES))
        connection.rollback()  # No night should wait while the user thinks.
        if not (is_confirmed or _is_agreed()):
            raise BelowlineError("Nothing was erased. --yes erases without asking.")

        lock.acquire(connection)
        if source:
            with project.editing_settings():
                settings.remove_source(project.settings_path, source)
        had_report = project.report_path.exists()
        project.report_path.unlink(missing_ok=True)
        erasure.select(connection, target)
        erasing.erase(connection, target)
        if had_report:
            from flows.reporting.writing import write_report

            write_report(project, url, project.report_path)
    log.info("Erased. Models that learned from it are retrained by the next run.")


def allow_again(source: str | None) -> None:
    if not source:
        raise BelowlineError("--allow-again needs the --source that was forgotten.")
    with Project.current().connection() as connection:
        lock.acquire(connection)
        if not (count := erasure.allow_again(connection, source)):
            raise BelowlineError(f"No source {source!r} was forgotten.")
        connection.commit()
    log.info("Its %s can be collected again.", counted(count, "comment"))


def _show(counts: dict[str, int], examples: list[tuple[int, str, str]]) -> None:
    listed = ", ".join(counted(count, what) for what, count in counts.items())
    print(f"This erases {listed}, also from snapshots, and keeps them out from now on.")
    print("It cannot be undone. If a model has learned from them, pins are lifted.")
    if examples:
        print_table(["id", "outlet", "text"], examples, "The newest")


def _is_agreed() -> bool:
    try:
        return typer.confirm("\nErase?", err=True)
    except typer.Abort:
        print(file=sys.stderr)
        return False
