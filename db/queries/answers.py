"""The comments whose answer is known, for learning and for measuring."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from db.connection import array, driver, execute, mapping
from db.queries.texts import Ids
from db.schema.shares.sums import IS_COUNTED

# The classifiers whose answers come with the comments.
DERIVED = ("outlet", "author_reply")
# Up to this many labels, none is held out. All teach, and are measured on out of fold.
MOST_TO_CROSS_VALIDATE = 20_000
_IS_NEW_COMMENT = "c.revision > %(after)s"
_IS_NEW_LABEL = "a.created_at > (SELECT measured_at FROM classifiers WHERE name = %(name)s)"
_WITH_CHANCE = "LEFT JOIN random_labels r USING (classifier, comment_id)"
# Of a text that repeats, the copy with the label that people have most often given to it.
_LABELLED_TRAINING = """(
    SELECT DISTINCT ON (group_key) * FROM (
        SELECT a.*, c.revision, c.thread_id, c.group_key, c.created_at AS written_at, c.split,
               count(*) OVER (PARTITION BY group_key, lower(label), origin = 'rule') AS votes
        FROM answers a JOIN comments c ON c.id = a.comment_id
        WHERE classifier = %(name)s AND split = ANY(%(splits)s) AND deleted_at IS NULL
          AND tokens <> ''
    ) AS labelled ORDER BY group_key, origin = 'rule', votes DESC, comment_id
) AS known"""


class Answers(NamedTuple):
    """In the order of `ids`. A comment without a thread has minus its id for one."""

    ids: Ids
    labels: Ids
    threads: Ids
    is_rule: NDArray[np.bool_]
    seconds: NDArray[np.float64]
    splits: NDArray[np.str_]
    text_keys: Ids  # The same for comments with the same words.
    weights: NDArray[np.float64]  # How many comments a random label stands for; else 0.

    def at(self, rows: NDArray[np.integer]) -> "Answers":
        return Answers._make(column[rows] for column in self)


def teaching_splits(connection: Connection, classifier: str) -> list[str]:
    """All three while labels are few, unless a file has put one of them into a split."""
    query = f"""SELECT count(*) > {MOST_TO_CROSS_VALIDATE} OR bool_or(EXISTS (
                    SELECT FROM comments c JOIN raw_comments r USING (key)
                    WHERE c.id = given.comment_id AND r.split IS NOT NULL))
                FROM (SELECT DISTINCT comment_id FROM labels
                      WHERE classifier = %(name)s AND origin <> 'rule'
                      LIMIT {MOST_TO_CROSS_VALIDATE + 1}) AS given"""
    is_split = classifier in DERIVED or execute(connection, query, name=classifier).scalar()
    return ["train"] if is_split else ["train", "validation", "test"]


def _teaching(classifier: str) -> str:
    if classifier == "outlet":
        return _among("training_comments", "true")
    if classifier == "author_reply":  # The same words mean something else in another place.
        return _among("comments", "split = 'train' AND deleted_at IS NULL AND tokens IS NOT NULL")
    return _LABELLED_TRAINING


def _among(comments: str, condition: str) -> str:
    return f"""(SELECT a.*, c.revision, c.thread_id, c.group_key, c.created_at AS written_at, split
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
                SELECT label, count(*) AS n FROM {_teaching(classifier)}
                WHERE {is_newer} GROUP BY 1
            ) AS spellings GROUP BY lower(label)""",
        name=classifier,
        after=after,
        splits=teaching_splits(connection, classifier),
    )
    return Counter(dict(map(tuple, rows)))


def given(connection: Connection, classifier: str) -> tuple[int, int]:
    """How many labels are not a rule's, and a sum that changes with any of them."""
    query = """SELECT count(*), coalesce(sum(hashtext(comment_id || label)), 0) FROM labels
               WHERE classifier = %(name)s AND origin <> 'rule'"""
    count, checksum = execute(connection, query, name=classifier).one()
    return count, checksum


def teaching(
    connection: Connection, classifier: str, classes: list[str], splits: list[str]
) -> Answers:
    """One comment for each text. Labels that are none of the classes are left out."""
    found = _answers(connection, _teaching(classifier), classifier, classes, splits)
    return found.at(np.flatnonzero(found.labels < len(classes)))


def random(
    connection: Connection, classifier: str, classes: list[str], splits: list[str]
) -> Answers:
    """Every random label in these splits, also where texts repeat."""
    known = _among("comments", "split = ANY(%(splits)s) AND is_fair AND tokens <> ''")
    found = _answers(connection, known, classifier, classes, splits)
    return found.at(np.flatnonzero(found.weights))


def held_out(connection: Connection, classifier: str, classes: list[str], split: str) -> Answers:
    """The random labels in this split whose text is not in training."""
    known = _among("held_out_comments", "split = ANY(%(splits)s) AND is_fair")
    found = _answers(connection, known, classifier, classes, [split])
    return found.at(np.flatnonzero(found.weights))


def _answers(
    connection: Connection, known: str, classifier: str, classes: list[str], splits: list[str]
) -> Answers:
    """A label that is none of the classes is one past the last."""
    query = f"""SELECT array_agg(comment_id), array_agg(coalesce(place - 1, {len(classes)})),
                       array_agg(coalesce(thread_id, -comment_id)), array_agg(origin = 'rule'),
                       array_agg(coalesce(date_part('epoch', written_at), 'NaN')),
                       array_agg(array_position(%(splits)s::text[], split) - 1),
                       array_agg(coalesce(group_key, 0)), array_agg({_weight(classifier)})
                FROM {known} {"" if classifier in DERIVED else _WITH_CHANCE}
                LEFT JOIN unnest(%(classes)s::text[]) WITH ORDINALITY AS class (name, place)
                    ON lower(name) = lower(known.label)"""
    given = {"name": classifier, "splits": splits, "classes": classes}
    columns = driver(connection).execute(query, given, binary=True).fetchall()[0]
    types = (np.int64, np.int64, np.int64, bool, np.float64, int, np.int64, np.float64)
    found = Answers._make(np.array(c or [], kind) for c, kind in zip(columns, types, strict=True))
    names = np.array(splits)[found.splits.astype(int)]
    return found._replace(splits=names).at(np.argsort(found.ids))


def _weight(classifier: str) -> str:
    return "is_fair::int::float8" if classifier in DERIVED else "coalesce(1 / r.chance, 0)"


def unanswered(
    connection: Connection, classifier: str, splits: list[str], count: int
) -> tuple[Ids, NDArray[np.float64]]:
    """A sample of the texts without a label, and how many comments each stands for.

    It stays nearly the same from night to night.
    """
    query = f"""WITH open AS MATERIALIZED (
                    SELECT id, group_key FROM comments c
                    WHERE split = ANY(%(splits)s) AND {IS_COUNTED} AND tokens <> '' AND NOT EXISTS (
                        SELECT FROM labels l JOIN comments same ON same.id = l.comment_id
                        WHERE classifier = %(name)s AND same.group_key = c.group_key
                          AND same.split = ANY(%(splits)s)))
                SELECT min(id), count(*)::float8 * greatest((SELECT count(*) FROM open), %(count)s)
                    / %(count)s
                FROM (SELECT * FROM open ORDER BY hashint8(id) LIMIT %(count)s) AS drawn
                GROUP BY group_key ORDER BY hashint8(min(id))"""
    found = mapping(connection, query, name=classifier, splits=splits, count=count)
    return np.array(list(found), np.int64), np.array(list(found.values()), float)


def copies(connection: Connection, text_keys: Ids, splits: list[str]) -> NDArray[np.float64]:
    """How many comments in these splits have each text."""
    query = f"""SELECT group_key, count(*) FROM comments c
                WHERE split = ANY(%(splits)s) AND {IS_COUNTED} GROUP BY 1 HAVING count(*) > 1"""
    repeated = mapping(connection, query, splits=splits)
    return np.array([repeated.get(key, 1) for key in text_keys.tolist()], float)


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
