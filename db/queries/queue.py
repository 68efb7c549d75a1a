"""The comments that are offered for labelling, and the labels that people give them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from db.connection import array, driver, execute

# A quarter of the training comments is kept for random draws. Were the hard cases picked out of
# it first, those draws would flatter the classifier.
_IS_FOR_DRAWS = "(split <> 'train' OR hashint8(id) & 3 = 0)"
_IS_OPEN = """NOT EXISTS (
    SELECT FROM labels l JOIN comments same ON same.id = l.comment_id
    WHERE classifier = %(name)s AND origin <> 'rule' AND same.group_key = c.group_key)"""


def candidates(connection: Connection, classifier: str, count: int) -> list[int]:
    """Training comments that no person has labelled."""
    query = f"""SELECT id FROM training_comments c WHERE NOT {_IS_FOR_DRAWS} AND {_IS_OPEN}
                ORDER BY hashint8(id) LIMIT %(count)s"""
    return list(execute(connection, query, name=classifier, count=count).scalars())


def draws(connection: Connection, classifier: str, count: int) -> list[int]:
    """In a random order that stays the same."""
    query = f"""SELECT id FROM (TABLE training_comments UNION ALL TABLE held_out_comments) AS c
                WHERE {_IS_FOR_DRAWS} AND {_IS_OPEN}
                ORDER BY hashint8extended(id, hashtext(%(name)s)) LIMIT %(count)s"""
    return list(execute(connection, query, name=classifier, count=count).scalars())


def replace(connection: Connection, classifier: str, offers: Sequence[tuple[int, str]]) -> None:
    """`belowline label` writes here too, and does not hold the project's lock."""
    execute(connection, "LOCK TABLE label_queue IN EXCLUSIVE MODE")
    # Earlier offers are remembered, because their labels may come back days later.
    withdrawn = (
        "UPDATE label_queue SET position = NULL WHERE classifier = %(name)s AND position > 0"
    )
    execute(connection, withdrawn, name=classifier)
    driver(connection).cursor().executemany(
        """INSERT INTO label_queue (classifier, position, comment_id, picked_as)
           VALUES (%s, %s, %s, %s)
           ON CONFLICT (classifier, comment_id) DO UPDATE SET position = excluded.position""",
        [(classifier, position, *offer) for position, offer in enumerate(offers, 1)],
    )


def waiting(connection: Connection, classifier: str) -> Sequence[Any]:
    query = "SELECT * FROM public.label_queue WHERE classifier = %(name)s"
    return execute(connection, query, name=classifier).all()


def labelled_ids(connection: Connection, classifier: str, among: list[int]) -> set[int]:
    query = """SELECT comment_id FROM labels WHERE classifier = %(name)s AND origin <> 'rule'
               AND comment_id = ANY(%(ids)s::bigint[])"""
    return set(execute(connection, query, name=classifier, ids=array(among)).scalars())


def labels_in_use(connection: Connection, classifier: str) -> list[str]:
    query = """SELECT min(label) FROM answers WHERE classifier = %(name)s
               GROUP BY lower(label) ORDER BY 1"""
    return list(execute(connection, query, name=classifier).scalars())


def give_label(connection: Connection, offer: Any, label: str) -> None:
    execute(
        connection,
        """INSERT INTO labels (comment_id, classifier, label, picked_as)
           VALUES (%(comment_id)s, %(classifier)s, %(label)s, %(picked_as)s)
           ON CONFLICT (comment_id, classifier, origin) DO UPDATE SET label = excluded.label""",
        label=label,
        **offer._asdict(),
    )


def take_label_back(connection: Connection, offer: Any) -> None:
    execute(
        connection,
        """DELETE FROM labels
           WHERE (comment_id, classifier, origin) = (%(comment_id)s, %(classifier)s, 'person')""",
        **offer._asdict(),
    )
