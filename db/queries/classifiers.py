"""Reads and writes what is kept about each classifier, and about its models beside the weights."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from db.connection import copy_rows, execute, mapping
from db.schema.tables.classifiers import classifiers, classify_inputs


class LabelChanges(NamedTuple):
    """These counts grow with each change of a label. Whoever depends on labels remembers them."""

    total: int = 0
    given: int = 0  # This leaves out the labels of rules.


class StageInputs(NamedTuple):
    """Holds all that the classify stage depends on beside the comments."""

    label_changes: dict[str, int]
    pins: dict[str, int]
    settings: dict[str, Any]


def get(connection: Connection, name: str) -> Row[Any]:
    """Adds the classifier's row if it is missing."""
    connection.execute(insert(classifiers).values(name=name).on_conflict_do_nothing())
    return connection.execute(select(classifiers).where(classifiers.c.name == name)).one()


def save(connection: Connection, name: str, **values: object) -> None:
    connection.execute(update(classifiers).where(classifiers.c.name == name).values(values))


def names(connection: Connection) -> list[str]:
    return list(connection.execute(select(classifiers.c.name).order_by("name")).scalars())


def with_models(connection: Connection) -> list[str]:
    query = "SELECT subject FROM models WHERE (kind, state) = ('classifier', 'current') ORDER BY 1"
    return list(execute(connection, query).scalars())


def drop(connection: Connection, name: str) -> None:
    """Its predictions go with its models. Its labels stay."""
    for statement in (
        "DELETE FROM classifiers WHERE name = %(name)s",
        "DELETE FROM label_queue WHERE classifier = %(name)s",
        "DELETE FROM strata WHERE classifier = %(name)s",
        "DELETE FROM share_sums USING models WHERE id = model_id AND subject = %(name)s",
        """UPDATE models SET state = 'retired' WHERE (kind, subject) = ('classifier', %(name)s)
           AND state IN ('current', 'candidate')""",
    ):
        execute(connection, statement, name=name)


def label_changes(connection: Connection) -> dict[str, LabelChanges]:
    """Includes each classifier that has ever had a label."""
    query = """SELECT classifier, sum(changes)::int8, sum(changes * (NOT is_by_rule)::int)::int8
               FROM label_changes GROUP BY 1"""
    return {name: LabelChanges(*counts) for name, *counts in execute(connection, query)}


def last_inputs(connection: Connection) -> StageInputs:
    """Returns those with which the stage last succeeded."""
    return StageInputs(*connection.execute(select(classify_inputs)).first() or ({}, {}, {}))


def save_inputs(connection: Connection, inputs: StageInputs) -> None:
    connection.execute(delete(classify_inputs))
    connection.execute(insert(classify_inputs).values(inputs._asdict()))


def has_labels(connection: Connection, name: str) -> bool:
    query = "SELECT EXISTS (SELECT FROM answers WHERE classifier = %(name)s)"
    return bool(execute(connection, query, name=name).scalar())


def pins(connection: Connection) -> dict[str, int]:
    query = "SELECT name, pinned_model_id FROM classifiers WHERE pinned_model_id IS NOT NULL"
    return mapping(connection, query)


def is_any_refit_due(connection: Connection) -> bool:
    query = "SELECT EXISTS (SELECT FROM classifiers WHERE refit_at < now())"
    return bool(execute(connection, query).scalar())


def notes(connection: Connection, only_urgent: bool = False) -> dict[str, str]:
    condition = "needs_attention" if only_urgent else "note IS NOT NULL"
    return mapping(connection, f"SELECT name, note FROM classifiers WHERE {condition} ORDER BY 1")


def save_reasons(
    connection: Connection,
    model_id: int,
    words: dict[str, list[tuple[str, float]]],
    typical: dict[str, list[int]],
) -> None:
    columns = ["model_id", "label", "rank"]
    of_words = ((model_id, k, n, *word) for k in words for n, word in enumerate(words[k], 1))
    copy_rows(connection, "class_words", [*columns, "word", "weight"], of_words)
    of_comments = ((model_id, k, *ranked) for k in typical for ranked in enumerate(typical[k], 1))
    copy_rows(connection, "typical_comments", [*columns, "comment_id"], of_comments)


def save_trade_offs(connection: Connection, model_id: int, rows: Iterable[Sequence[Any]]) -> None:
    columns = ["model_id", "label", "threshold", "precision", "recall", "is_chosen"]
    copy_rows(connection, "precision_recall", columns, ((model_id, *row) for row in rows))


def replace_curves(
    connection: Connection, name: str, run_id: int, points: Iterable[Sequence[Any]]
) -> None:
    execute(connection, "DELETE FROM learning_curves WHERE classifier = %(name)s", name=name)
    columns = ["classifier", "run_id", "varied", "size", "train", "validation"]
    copy_rows(connection, "learning_curves", columns, ((name, run_id, *p) for p in points))


def curves(connection: Connection, name: str) -> Sequence[Any]:
    query = "SELECT varied, size, train, validation FROM public.learning_curves"
    return execute(connection, f"{query} WHERE classifier = %(name)s", name=name).all()
