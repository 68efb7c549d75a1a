"""Brings stored raw rows to what today's readers would have made of them.

So personal columns leave the views, and a file that is read again shows no change.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection
from xxhash import xxh32_hexdigest

from crawlers.files.streams import ROWS_TO_FIND_COLUMNS, peek
from crawlers.ingest.identity.entries import hashes_of
from crawlers.ingest.identity.numbering import new_numbering
from crawlers.records.extra import Example, ExtraFilter
from crawlers.records.rows import Row, are_names, as_json
from db.keys import comment_key
from db.queries import identity, raw, released, traces
from db.queries.identity import Alias
from db.queries.released import Reviewed
from flows.runtime.terminal import bar, log

# Release 0.1.0 put a hash of a file's first text before its ids, if others also counted from 1.
_PREFIX = re.compile(r"([\da-f]{8})-(.+)")
_IDS = ("external_id", "parent_external_id", "thread_external_id")


class _File:
    """Holds what the first rows of one file, or of one crawl, say about all."""

    def __init__(self, first_rows: list[Any]) -> None:
        examples = [Example(_own_columns(r.extra), r.author, r.text) for r in first_rows]
        self.filter = ExtraFilter(examples)
        parents, ids = (set(filter(None, map(attrgetter(n), first_rows))) for n in _IDS[1::-1])
        self.has_names_for_parents = are_names(parents, ids, [])

    def kept(self, extra: dict[str, Any] | None) -> dict[str, Any]:
        own = _own_columns(extra)
        return self.filter.kept(own) | {k: v for k, v in (extra or {}).items() if k not in own}


def review_raw_rows(connection: Connection, retention_days: int | None) -> None:
    files: dict[tuple[str, str | None], _File] = defaultdict(lambda: _File([]))
    aliases: dict[tuple[int, str], Alias] = {}
    prefixes = {
        match[1]
        for external_id, text in released.first_of_prefixed_files(connection)
        if (match := _PREFIX.match(external_id))
        and match[1] == xxh32_hexdigest(text.strip().encode())
    }

    def reviewed(stored_rows: Iterable[Any]) -> Iterator[Reviewed]:
        for place, of_file in groupby(stored_rows, attrgetter("source", "file")):
            first_rows, rows = peek(of_file, ROWS_TO_FIND_COLUMNS)
            files[place] = _File(first_rows)
            for stored in rows:
                yield _review(
                    stored, files[place] if stored.has_any_columns else None, prefixes, aliases
                )

    with bar("upgrading the stored comments"):
        released.save_reviewed(connection, reviewed(released.raw_rows(connection)))
        identity.save_aliases(connection, aliases.values())
        for reject in released.rejects_of_files(connection):
            file, row = files[reject.source, reject.file], dict(reject.row)
            row["extra"] = file.kept(row.get("extra"))
            row["parent_id"] = None if file.has_names_for_parents else row.get("parent_id")
            row = {field: value for field, value in row.items() if value not in (None, {})}
            if row != reject.row:
                released.save_reject(connection, reject.id, as_json(row))
        released.date_expired_marks(connection, retention_days)
        skipping = released.sources_that_skipped_erased(connection)
        released.read_again(connection, {*skipping, *(source for _, source in aliases)})
        traces.renew_statistics(connection)
    if columns := released.withheld_names(connection):
        log.info(
            "These columns may be about people, and have left `extra`: %s. Their values are in "
            "internal.withheld_columns. To have one back: belowline add SOURCE --keep NAME",
            ", ".join(repr(column[:40]) for column in columns),
        )


def _review(
    stored: Any, file: _File | None, prefixes: set[str], aliases: dict[tuple[int, str], Alias]
) -> Reviewed:
    row = before = released.as_row(stored, Row)
    extra, numbering = stored.extra or {}, 0
    kept = file.kept(extra) if file and extra else extra
    if file and file.has_names_for_parents:
        row = row._replace(parent_external_id=None)
    match = _PREFIX.match(row.external_id or "") if prefixes else None
    if match and match[1] in prefixes:
        plain = {n: v.removeprefix(f"{match[1]}-") for n in _IDS if (v := getattr(row, n))}
        row, numbering = row._replace(**plain), new_numbering(match[1], reuses_ids=True)
    own, labels = _own_columns(kept), stored.labels and as_json(stored.labels)
    digest, content_hash = hashes_of(
        row._replace(labels=labels, extra=as_json(own) if own else None)
    )
    if numbering:
        id_key = comment_key(row.outlet or "", row.thread_external_id, row.external_id or "")
        comment = stored.comment_id, stored.source
        aliases[comment] = Alias(*comment, stored.key, id_key, numbering, content_hash)
    withheld = {key: value for key, value in extra.items() if kept.get(key) != value}
    return Reviewed(
        stored.id,
        # A purged row keeps the digest of what it said.
        digest if row != before or kept != extra else stored.digest,
        content_hash,
        numbering,
        *attrgetter(*_IDS)(row),
        as_json(kept) if withheld and kept else None,
        as_json(withheld) if withheld else None,
    )


def _own_columns(extra: dict[str, Any] | None) -> dict[str, Any]:
    """Leaves out the name of the row's file, which belowline has added."""
    return {key: value for key, value in (extra or {}).items() if key != raw.FILE_KEY}
