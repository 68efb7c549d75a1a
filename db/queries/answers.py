"""The comments whose answer is known, for learning and for measuring."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, driver, execute, mapping
from db.queries.texts import Ids

# The classifiers whose answers come with the comments.
DERIVED = ("outlet", "author_reply")
_IS_NEW_COMMENT = "c.revision > %(after)s"
_IS_NEW_LABEL = "a.created_at > (SELECT measured_at FROM classifiers WHERE name = %(name)s)"
# Of a text that repeats, the copy with the label that people have most often given to it.
_LABELLED_TRAINING = """(
    SELECT DISTINCT ON (group_key) * FROM (
        SELECT a.*, c.revision, c.thread_id, c.group_key, c.created_at AS written_at,
               count(*) OVER (PARTITION BY group_key, lower(label), origin = 'rule') AS votes
        FROM answers a JOIN comments c ON c.id = a.comment_id
        WHERE classifier = %(name)s AND split = 'train' AND deleted_at IS NULL AND tokens <> ''
    ) AS labelled ORDER BY group_key, origin = 'rule', votes DESC, comment_id
) AS known"""


class Answers(NamedTuple):
    """In the order of `ids`. A comment without a thread has minus its id for one."""

    ids: Ids
    labels: Ids
    threads: Ids
    is_rule: NDArray[np.bool_]
    is_fair: NDArray[np.bool_]
    seconds: NDArray[np.float64]

    def at(self, rows: NDArray[np.integer]) -> "Answers":
        return Answers._make(column[rows] for column in self)


def _known(classifier: str, split: str) -> str:
    if split != "train":
        return _among("held_out_comments", "split = %(split)s AND is_fair")
    if classifier == "outlet":
        return _among("training_comments", "true")
    if classifier == "author_reply":  # The same words mean something else in another place.
        return _among("comments", "split = 'train' AND deleted_at IS NULL AND tokens IS NOT NULL")
    return _LABELLED_TRAINING


def _among(comments: str, condition: str) -> str:
    return f"""(SELECT a.*, c.revision, c.thread_id, c.created_at AS written_at
                FROM answers a JOIN {comments} c ON c.id = a.comment_id
                WHERE classifier = %(name)s AND {condition}) AS known"""


def training_sizes(connection: Connection, classifier: str, after: int = 0) -> Counter[str]:
    """By label, in its commonest spelling, of the comments since revision `after`."""
    is_newer = "revision > %(after)s"
    if after and classifier == "author_reply":  # A known comment may have got its authors.
        is_newer = "comment_id IN (SELECT comment_id FROM raw_comments WHERE id > %(after)s)"
    rows = execute(
        connection,
        f"""SELECT (array_agg(label ORDER BY n DESC, label))[1], sum(n)::int8 FROM (
                SELECT label, count(*) AS n FROM {_known(classifier, "train")}
                WHERE {is_newer} GROUP BY 1
            ) AS spellings GROUP BY lower(label)""",
        name=classifier,
        after=after,
    )
    return Counter(dict(map(tuple, rows)))


def given(connection: Connection, classifier: str) -> tuple[int, int]:
    """How many labels are not a rule's, and a sum that changes with any of them."""
    query = """SELECT count(*), coalesce(sum(hashtext(comment_id || label)), 0) FROM labels
               WHERE classifier = %(name)s AND origin <> 'rule'"""
    count, checksum = execute(connection, query, name=classifier).one()
    return count, checksum


def of_split(connection: Connection, classifier: str, split: str, classes: list[str]) -> Answers:
    """Outside training, those that are fair to measure on. Other labels are one past the last."""
    columns = (
        driver(connection)
        .execute(
            f"""SELECT array_agg(comment_id), array_agg(coalesce(place - 1, {len(classes)})),
                       array_agg(coalesce(thread_id, -comment_id)), array_agg(origin = 'rule'),
                       array_agg(is_fair),
                       array_agg(coalesce(date_part('epoch', written_at), 'NaN'))
                FROM {_known(classifier, split)}
                LEFT JOIN unnest(%(classes)s::text[]) WITH ORDINALITY AS class (name, place)
                    ON lower(name) = lower(label)
                WHERE place IS NOT NULL OR %(split)s <> 'train'""",
            {"name": classifier, "split": split, "classes": classes},
            binary=True,
        )
        .fetchall()[0]
    )
    types = (np.int64, np.int64, np.int64, bool, bool, np.float64)
    found = Answers._make(np.array(c or [], kind) for c, kind in zip(columns, types, strict=True))
    return found.at(np.argsort(found.ids))


def unanswered_training_ids(connection: Connection, classifier: str, count: int) -> Ids:
    """A sample that stays nearly the same from night to night."""
    ids = execute(
        connection,
        """SELECT id FROM training_comments t WHERE NOT EXISTS (
               SELECT FROM labels l JOIN comments c ON c.id = l.comment_id
               WHERE classifier = %(name)s AND c.group_key = t.group_key
           ) ORDER BY hashint8(id) LIMIT %(count)s""",
        name=classifier,
        count=count,
    )
    return np.array(ids.scalars().all(), np.int64)


def beside_predictions(
    connection: Connection, classifier: str, model_id: int, after: int, limit: int
) -> list[tuple[str, str | None, int]]:
    """Answer, prediction and thread of the comments whose answer is newly known."""
    rows = execute(
        connection,
        f"""SELECT a.label, p.label, coalesce(c.thread_id, -c.id)
            FROM answers a JOIN comments c ON c.id = a.comment_id
            JOIN predictions p ON p.model_id = %(model_id)s AND p.comment_id = c.id
            WHERE classifier = %(name)s AND is_fair AND duplicate_of IS NULL AND tokens <> ''
              AND {_IS_NEW_COMMENT if classifier in DERIVED else _IS_NEW_LABEL} LIMIT %(limit)s""",
        name=classifier,
        model_id=model_id,
        after=after,
        limit=limit,
    )
    return [(answer, said, thread) for answer, said, thread in rows]


def predicted_labels(connection: Connection, model_id: int, ids: Ids) -> list[str | None]:
    query = """SELECT comment_id, label FROM predictions
               WHERE model_id = %(id)s AND comment_id = ANY(%(ids)s::bigint[])"""
    found = mapping(connection, query, id=model_id, ids=array(ids.tolist()))
    return list(map(found.get, ids.tolist()))
