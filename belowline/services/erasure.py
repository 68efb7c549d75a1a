"""Erases an author, a comment or a source on request."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection

from db import lock
from db.connection import connect
from db.errors import BelowlineError
from db.queries import erasure, sites
from db.queries.erasure import Target
from db.queries.project import GIVE_BACK, chores, remember_key
from db.secret import PSEUDONYM, at_site, is_somebody
from flows.clean.erasure import erase
from flows.project import settings
from flows.project.folder import Project

_EXAMPLES = 5


class Extent(NamedTuple):
    """Holds what an erasure would take."""

    counts: dict[str, int]
    examples: list[tuple[int, str, str]]


def forget(
    project: Project,
    author: str | None,
    comment: int | None,
    source: str | None,
    is_agreed: Callable[[Extent], bool],
) -> bool:
    """Erases only if `is_agreed` says so, and returns its answer."""
    if sum(choice is not None for choice in (author, comment, source)) != 1:
        raise BelowlineError("Name one of --author, --comment and --source.")
    with project.database() as url, connect(url) as connection:
        if GIVE_BACK in chores(connection):
            raise BelowlineError(
                "An earlier release has mixed up some comments, and the wrong ones might be erased."
                "\nRun `belowline run` first, which sorts them out."
            )
        if author is not None:
            target = _author_target(project, connection, author)
        else:
            target = Target.of_comment(comment) if comment else Target.of_source(source or "")
        counts = erasure.select(connection, target)
        if not any(counts.values()) and author is None and source not in project.settings().sources:
            raise BelowlineError("There is no such comment or source.")
        extent = Extent(counts, erasure.examples(connection, _EXAMPLES))
        connection.rollback()  # No night should wait while the user thinks.
        if not is_agreed(extent):
            return False

        lock.acquire(connection)
        if source:
            with project.editing_settings():
                settings.remove_source(project.settings_path, source)
        had_report = project.report_path.exists()
        project.report_path.unlink(missing_ok=True)
        project.error_log_path.unlink(missing_ok=True)  # A traceback may quote a comment.
        erasure.select(connection, target)
        erase(connection, target)
        if had_report:
            from flows.report.writing import write_report

            write_report(project, url, project.report_path)
    return True


def allow_again(project: Project, source: str) -> int:
    """Lets a forgotten source be read anew, and returns how many comments that concerns."""
    with project.connection() as connection:
        lock.acquire(connection)
        if not (count := erasure.allow_again(connection, source)):
            raise BelowlineError(f"No source {source!r} was forgotten.")
        connection.commit()
    return count


def _author_target(project: Project, connection: Connection, author: str) -> Target:
    pseudonyms = project.pseudonyms(connection, keep_names=False)
    remember_key(connection, pseudonyms.fingerprint)
    connection.commit()
    if PSEUDONYM.fullmatch(author):
        return Target.of_author(author, author)
    if not is_somebody(author):
        raise BelowlineError(f"{author!r} stands for no one person. Use --comment.")
    names = {at_site(author.strip(), site) for site in sites.in_pseudonyms(connection)} - {author}
    known = [
        name
        for name in (sorted({author, *names}) if names else [])
        if erasure.has_comments_by(connection, name, pseudonyms.hidden(name))
    ]
    if len(known) > 1:
        listed = ", ".join(pseudonyms.hidden(name) if name == author else name for name in known)
        raise BelowlineError(f"Several sites have a user {author}. Name one of: {listed}.")
    name = known[0] if known else author
    return Target.of_author(name, pseudonyms.hidden(name))
