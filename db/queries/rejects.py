"""What validation finds, and the rows that it turns away."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection

from db.connection import array, copy_rows, execute
from db.queries import progress
from db.queries.progress import Span
from db.validation import MAX_TEXT_CHARACTERS


class Verdict(NamedTuple):
    """One expectation on one batch. `reasons` has every failing row, by its id."""

    expectation: str
    rows_checked: int
    reasons: dict[int, str]


def to_validate(
    connection: Connection, source_run_ids: list[int], batch_rows: int
) -> dict[int, progress.Backlog]:
    """Sources are read one after another, so each one's rows begin where the last one's end."""
    after, backlogs = progress.position(connection, "validate"), {}
    for read in source_run_ids:
        rows = f"SELECT id, 0 FROM raw_comments WHERE id > %(after)s AND source_run_id = {read:d}"
        backlogs[read] = progress.backlog(connection, rows, after, batch_rows)
        after = max([after, *(span.until for span in backlogs[read].spans)])
    return backlogs


def apply_verdicts(
    connection: Connection,
    source_run_id: int,
    span: Span,
    verdicts: list[Verdict],
    mask: Callable[[Any], Any],
) -> int:
    """Moves the failing rows to `rejects`, with `mask` applied, and says how many they were."""
    reasons = defaultdict(list)
    for verdict in verdicts:
        for raw_id, reason in verdict.reasons.items():
            reasons[raw_id].append(mask(reason))
        example = mask(next(iter(verdict.reasons.values()), None))
        _record(
            connection,
            source_run_id,
            verdict.expectation,
            example,
            verdict.rows_checked,
            len(verdict.reasons),
        )

    rows = execute(
        connection,
        """DELETE FROM raw_comments WHERE id = ANY(%(ids)s::bigint[])
           RETURNING id, position, digest, is_new, nullif(jsonb_strip_nulls(jsonb_build_object(
               'outlet', outlet, 'thread_id', thread_external_id, 'thread_title', thread_title,
               'thread_author', thread_author, 'thread_url', thread_url, 'comment_id', external_id,
               'parent_id', parent_external_id, 'author', author, 'title', title,
               'text', left(text, %(longest)s), 'url', url, 'split', split, 'rating', rating,
               'created_at', coalesce(to_jsonb(date_text), to_jsonb(created_at)),
               'labels', labels, 'extra', extra)), '{}') AS fields""",
        ids=array(reasons),
        longest=MAX_TEXT_CHARACTERS,
    ).all()
    # A bad row comes again every night. It is listed once.
    execute(
        connection,
        """DELETE FROM rejects r USING source_runs earlier, source_runs this
           WHERE r.digest = ANY(%(digests)s::bigint[]) AND r.source_run_id = earlier.id
             AND this.id = %(id)s AND earlier.source = this.source AND earlier.id < this.id""",
        digests=array(row.digest for row in rows),
        id=source_run_id,
    )
    copy_rows(
        connection,
        "rejects",
        ["source_run_id", "position", "digest", "reason", '"row"'],
        (
            (
                source_run_id,
                row.position,
                row.digest,
                "; ".join(reasons[row.id]),
                row.fields and orjson.dumps(mask(row.fields)).decode(),
            )
            for row in sorted(rows, key=lambda row: row.id)
        ),
    )
    execute(
        connection,
        """UPDATE source_runs SET rows_rejected = rows_rejected + %(all)s,
               rows_new = rows_new - %(new)s, rows_changed = rows_changed - %(all)s + %(new)s
           WHERE id = %(id)s""",
        all=len(rows),
        new=sum(row.is_new for row in rows),
        id=source_run_id,
    )
    progress.advance(connection, "validate", span.until)
    return len(rows)


def save_findings(
    connection: Connection, source_run_id: int, findings: Mapping[str, str | None]
) -> None:
    for expectation, message in findings.items():
        _record(connection, source_run_id, expectation, message)


def _record(
    connection: Connection,
    source_run_id: int,
    expectation: str,
    message: str | None,
    rows_checked: int | None = None,
    rows_failed: int | None = None,
) -> None:
    execute(
        connection,
        """INSERT INTO validations AS v
           VALUES (%(id)s, %(expectation)s, %(success)s, %(checked)s, %(failed)s, %(message)s)
           ON CONFLICT (source_run_id, expectation) DO UPDATE SET
               success = v.success AND excluded.success,
               rows_checked = v.rows_checked + excluded.rows_checked,
               rows_failed = v.rows_failed + excluded.rows_failed,
               message = coalesce(v.message, excluded.message)""",
        id=source_run_id,
        expectation=expectation,
        success=message is None,
        checked=rows_checked,
        failed=rows_failed,
        message=message,
    )
