"""Finds comments by their meaning and by their words."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from analysis.text.sentences import shorten
from belowline.services.questions import find_answers
from belowline.services.search_query import understand
from db.connection import connect
from db.errors import BelowlineError
from db.queries import search
from flows.project.folder import Project

COLUMNS = ["comment_id", "score", "outlet", "thread_id", "date", "text"]
_THREADS_TO_OFFER = 5


def search_comments(
    project: Project,
    text: str,
    outlet: str | None = None,
    thread: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    neural: bool = False,
    k: int = 10,
) -> Sequence[Any]:
    """Returns rows of `COLUMNS`. A question gets the sentences that answer it."""
    with project.database() as url, connect(url) as connection:
        filters = search.Filters(
            _outlet(connection, outlet) if outlet else None,
            _threads(connection, thread) if thread else None,
            since.replace(tzinfo=UTC) if since else None,
            until.replace(tzinfo=UTC) + timedelta(days=1) if until else None,
        )
        pseudonymise = project.pseudonyms(connection, project.settings().keep_names).of
        query = understand(connection, url, pseudonymise, text, neural)
        if text.rstrip().endswith(("?", "？")) and not neural:
            return find_answers(connection, query, filters, k)
        return search.comments(connection, *query, filters, k)


def _outlet(connection: Connection, typed: str) -> str:
    known = search.outlets(connection)
    if typed.casefold() not in known:
        raise BelowlineError(
            f"There is no outlet {typed!r}. The largest are: {', '.join([*known.values()][:10])}."
        )
    return known[typed.casefold()]


def _threads(connection: Connection, typed: str) -> list[int]:
    if ids := search.find_threads(connection, typed):
        return ids
    if len(like := search.threads_like(connection, typed, _THREADS_TO_OFFER)) == 1:
        return list(like)
    offers = "; ".join(f"{thread_id} for {shorten(title, 60)}" for thread_id, title in like.items())
    raise BelowlineError(
        f"No thread has the id, address or title {typed!r}. "
        + (f"Did you mean {offers}?" if like else "The view `threads` lists them.")
    )
