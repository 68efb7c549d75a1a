"""`belowline preview`."""

import json
from contextlib import closing
from itertools import chain, islice
from typing import Any

from belowline.commands.sources import resolve
from belowline.output import print_rows
from crawlers.files.reading import read_rows
from crawlers.rows import Row
from db.errors import BelowlineError
from db.secret import is_somebody
from flows.project import Project
from flows.terminal import log

_TABLE_ROWS = 10
_TABLE_COLUMNS = ["outlet", "thread_id", "comment_id", "author", "created_at", "text"]


def preview(typed: str, given: dict[str, Any], output: str) -> None:
    """Authors keep their names here: the user must see that the right field was picked."""
    name, source = resolve(Project.current(), typed, given)
    with closing(read_rows(name, source, lambda name: name if is_somebody(name) else None)) as rows:
        comments = (
            _as_comment(row)
            for position, row in rows
            if isinstance(row, Row) and _is_readable(position, row)
        )
        first = next(comments, None)
        if first is None:
            raise BelowlineError(f"{typed} gives no comments.")
        columns = _TABLE_COLUMNS if output == "table" else list(first)
        shown = islice(chain([first], comments), _TABLE_ROWS if output == "table" else None)
        print_rows(columns, ([comment[column] for column in columns] for comment in shown), output)


def _is_readable(position: int, row: Row) -> bool:
    if row.problem:
        log.info("Row %s cannot be read: %s.", position, row.problem)
    return not row.problem


def _as_comment(row: Row) -> dict[str, Any]:
    labels = json.loads(row.labels or "{}")
    return {
        "outlet": row.outlet,
        "thread_id": row.thread_external_id,
        "thread_title": row.thread_title,
        "thread_author": row.thread_author,
        "thread_url": row.thread_url,
        "comment_id": row.external_id,
        "parent_id": row.parent_external_id,
        "author": row.author,
        "created_at": row.created_at or row.date_text,
        "url": row.url,
        "title": row.title,
        "rating": row.rating,
        "text": row.text,
        "label": labels.pop("label", None),
        "labels": labels or None,
        "split": row.split,
        "extra": json.loads(row.extra or "null"),
    }
