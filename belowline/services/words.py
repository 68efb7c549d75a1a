"""Asks the word vectors for similar words and analogies."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from belowline.services.result import Result
from db.errors import BelowlineError
from db.queries import models, search
from flows.project.folder import Project

_COLUMNS = ["word", "similarity", "count"]


def similar(project: Project, word: str, k: int) -> Result:
    with _knowing(project, word) as connection:
        return Result(_COLUMNS, search.similar_words(connection, word, k))


def analogy(project: Project, a: str, b: str, c: str, k: int) -> Result:
    with _knowing(project, a, b, c) as connection:
        return Result(_COLUMNS, search.analogy(connection, a, b, c, k))


@contextmanager
def _knowing(project: Project, *words: str) -> Iterator[Connection]:
    with project.connection() as connection:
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
