"""Records how far each step has come. Work is found by asking for what lies past that point."""

from typing import NamedTuple

from sqlalchemy import Connection

from db.connection import execute


class Span(NamedTuple):
    """Covers the revisions above `after`, up to and including `until`."""

    after: int
    until: int


class Backlog(NamedTuple):
    spans: list[Span]
    rows: int


def position(connection: Connection, step: str) -> int:
    found = execute(connection, "SELECT revision FROM progress WHERE step = %(step)s", step=step)
    return found.scalar() or 0


def advance(connection: Connection, step: str, revision: int) -> None:
    execute(
        connection,
        """INSERT INTO progress VALUES (%(step)s, %(revision)s)
           ON CONFLICT (step) DO UPDATE SET revision = excluded.revision""",
        step=step,
        revision=revision,
    )


def latest_revision(connection: Connection) -> int:
    query = """SELECT greatest((SELECT max(revision) FROM comments),
                               (SELECT max(revision) FROM background_texts))"""
    return execute(connection, query).scalar() or 0


def has_new_texts(connection: Connection, step: str) -> bool:
    return latest_revision(connection) > position(connection, step)


def has_changed_comments(connection: Connection, step: str) -> bool:
    """Unlike `has_new_texts`, this also sees a change in another field, such as the rating."""
    return position(connection, "clean") > position(connection, step)


def comments_past(connection: Connection, step: str, batch_rows: int) -> Backlog:
    """Returns the comments that are new or edited since the step last saw them."""
    return backlog(
        connection,
        "SELECT revision, octet_length(tokens) FROM comments WHERE revision > %(after)s",
        position(connection, step),
        batch_rows,
    )


def backlog(
    connection: Connection, revisions_and_sizes: str, after: int, batch_rows: int
) -> Backlog:
    """Cuts work into batches. A row counts once more for each kilobyte, to bound their memory."""
    batches = execute(
        connection,
        f"""SELECT max(revision), count(*) FROM (
                SELECT revision, sum(1 + coalesce(size, 0) / 1000) OVER (ORDER BY revision)
                    AS weight
                FROM ({revisions_and_sizes}) AS work (revision, size)
            ) AS weighed GROUP BY (weight::int8 - 1) / %(batch_rows)s ORDER BY 1""",
        after=after,
        batch_rows=batch_rows,
    ).all()
    ends = [after, *(end for end, _ in batches)]
    return Backlog(list(map(Span, ends, ends[1:])), sum(rows for _, rows in batches))
