"""`belowline similar`, `analogy` and `search`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from analysis.text.sentences import shorten
from belowline.cli.output import print_rows
from db.connection import connect
from db.errors import BelowlineError
from db.queries import models, search
from flows.project.folder import Project
from flows.runtime.terminal import log

_WORD_COLUMNS = ["word", "similarity", "count"]
_CHARACTERS_IN_A_TABLE = 300
_THREADS_TO_OFFER = 5


def similar(word: str, k: int, output: str) -> None:
    with _knowing(word) as connection:
        print_rows(_WORD_COLUMNS, search.similar_words(connection, word, k), output)


def analogy(a: str, b: str, c: str, k: int, output: str) -> None:
    with _knowing(a, b, c) as connection:
        print_rows(_WORD_COLUMNS, search.analogy(connection, a, b, c, k), output)


@contextmanager
def _knowing(*words: str) -> Iterator[Connection]:
    with Project.current().connection() as connection:
        if models.latest(connection, "fasttext", "words", "current") is None:
            raise BelowlineError("There are no word vectors yet. `belowline status` says why.")
        for word in words:
            if len(word.split()) != 1:
                raise BelowlineError(
                    f"{word!r} is not one word. For a phrase, try `belowline search`."
                )
            if not search.has_vector(connection, word):
                raise BelowlineError(
                    f"The comments have too little of {word!r}, or of any word like it."
                )
        yield connection


def search_comments(
    text: str,
    outlet: str | None,
    thread: str | None,
    since: datetime | None,
    until: datetime | None,
    neural: bool,
    k: int,
    output: str,
) -> None:
    from belowline.services.questions import find_answers
    from belowline.services.search import understand

    project = Project.current()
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
            rows: Sequence[Any] = find_answers(connection, query, filters, k)
        else:
            rows = search.comments(connection, *query, filters, k)
    if not rows:
        log.info("No comment fits.")
    if output == "table":
        rows = [(*row[:-1], shorten(row[-1], _CHARACTERS_IN_A_TABLE)) for row in rows]
    print_rows(["comment_id", "score", "outlet", "thread_id", "date", "text"], rows, output)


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
