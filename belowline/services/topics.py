"""Lists and curates topics."""

from sqlalchemy.exc import DBAPIError

from belowline.services.result import Result
from db.errors import BelowlineError, first_line
from db.queries import topics
from flows.project.folder import Project


def listed(project: Project) -> Result:
    with project.connection() as connection:
        if not (rows := topics.listed(connection)):
            raise BelowlineError("There are no topics yet. `belowline status` says why.")
    return Result(["id", "name", "comments", "is_new", "words"], rows)


def curate(project: Project, topic: int, **values: object) -> None:
    with project.connection() as connection:
        try:
            exists = topics.curate(connection, topic, **values)
        except DBAPIError as error:
            raise BelowlineError(first_line(error)) from None
        if not exists:
            raise BelowlineError(f"There is no topic {topic}. `belowline topics` lists them.")
        connection.commit()


def drop_word(project: Project, word: str) -> None:
    if len(word.split()) != 1:
        raise BelowlineError(f"{word!r} is not one word.")
    with project.connection() as connection:
        topics.drop_word(connection, word)
        connection.commit()
