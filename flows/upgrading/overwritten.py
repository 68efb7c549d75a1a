"""Gives back the comments that release 0.1.0 overwrote, taking another comment for their edit.

Their raw rows are sorted into comments and cleaned anew. A label, and a snapshot's row, goes to
the comment that was shown under its id at the time.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from analysis.text.placeholders import is_placeholder
from crawlers.ingest.identity.fingerprints import fingerprint_reader
from crawlers.ingest.identity.numbering import new_numbering
from crawlers.records.rows import Row
from db.errors import BelowlineError, first_line
from db.keys import later_key
from db.queries import identity, progress, raw, released
from db.queries.identity import Alias
from db.queries.released import Move
from db.secret import Pseudonyms
from flows.project.folder import Project
from flows.runtime.terminal import bar, log
from flows.runtime.wording import counted
from flows.upgrading.sorting import RecoveredComment, Sorter

_BATCH_ROWS = 10_000


def give_back(project: Project, connection: Connection) -> bool:
    """Says whether that is done. It waits for a lost key, and for a killed run's raw rows."""
    versions = released.versions_that_share_ids(connection)
    try:
        keep_names = bool(versions) and project.settings().keep_names
        pseudonyms = project.pseudonyms(connection, keep_names) if versions else None
    except BelowlineError:  # The next run will say what is wrong with the key or the settings.
        pseudonyms = None
    fingerprint_of = fingerprint_reader(pseudonyms, is_placeholder)
    sorter = Sorter(lambda version: fingerprint_of(released.as_row(version, Row)))
    sorter.add_all(versions)
    mixed = _mixed_up(sorter.comments)
    if not mixed:
        return True
    if not pseudonyms or raw.last_revision(connection) > progress.position(connection, "clean"):
        return False

    restarts = [
        (version.source, version.file, start, new_numbering(str(start), reuses_ids))
        for version, start, reuses_ids in sorter.restarts
    ]
    try:
        with bar("giving back overwritten comments"), connection.begin_nested():
            released.number_anew(connection, restarts)
            _store(connection, mixed, pseudonyms)
    except IntegrityError as error:
        log.warning("Overwritten comments cannot be given back yet: %s.", first_line(error))
        return False
    before = len({version.comment_id for comment in mixed for version in comment.versions})
    log.info(
        "%s had been taken for edits of others. They are %s again, with their labels. The next "
        "run scores them. Check your own tables that hold comments' ids.",
        counted(before, "stored comment"),
        counted(len(mixed), "comment"),
    )
    return True


def _mixed_up(comments: list[RecoveredComment]) -> list[RecoveredComment]:
    """Returns those that have shared a stored id with another, or were stored under several."""
    sharing = defaultdict(set)
    for comment in comments:
        for version in comment.versions:
            sharing[version.comment_id].add(comment)
    wrong = {comment for group in sharing.values() if len(group) > 1 for comment in group}
    wrong |= {c for c in comments if len({version.comment_id for version in c.versions}) > 1}
    return [comment for comment in comments if comment in wrong]


def _store(
    connection: Connection, comments: list[RecoveredComment], pseudonyms: Pseudonyms
) -> None:
    from flows.clean.batch import clean_rows
    from flows.clean.storing import store_clean

    moves, aliases = _moves(connection, comments)
    with released.moving(connection, moves):
        identity.save_aliases(connection, aliases(released.numberings(connection)))
        for span in raw.to_clean(connection, _BATCH_ROWS).spans:
            store_clean(connection, clean_rows(connection, span, pseudonyms.of))
            progress.advance(connection, "clean", span.until)
    released.read_again(connection, {v.source for comment in comments for v in comment.versions})


def _moves(
    connection: Connection, comments: list[RecoveredComment]
) -> tuple[list[Move], Callable[[dict[int, int]], list[Alias]]]:
    """A comment keeps the id that it was first stored under, if it was the first to have that."""
    first_under: dict[int, Any] = {}
    for version in sorted((v for c in comments for v in c.versions), key=lambda v: v.id):
        first_under.setdefault(version.comment_id, version)
    new_ids = raw.new_comment_ids(
        connection,
        len(comments)
        - sum(first_under[c.versions[0].comment_id] is c.versions[0] for c in comments),
    )
    moves, latest = [], {}
    for comment in comments:
        first = comment.versions[0]
        comment_id, key = first.comment_id, first.key
        if first_under[comment_id] is not first:
            key = later_key(key, comment_id := next(new_ids))
        for version in comment.versions:
            moves.append(Move(version.id, comment_id, key, version is first))
            latest[comment_id, version.source] = key, first, version

    def aliases(numberings: dict[int, int]) -> list[Alias]:
        return [
            Alias(*place, key, last.id_key, numberings[last.id], last.content_hash)
            for place, (key, first, last) in latest.items()
            if (key, numberings[first.id]) != (last.id_key, numberings[last.id])
        ]

    return moves, aliases
