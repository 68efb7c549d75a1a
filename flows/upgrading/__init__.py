"""Applies today's rules, after a migration, to the comments that release 0.1.0 has stored."""

from contextlib import suppress

from sqlalchemy import Connection

from db.errors import BelowlineError
from db.queries.project import ADD_UP, GIVE_BACK, REVIEW, chores, finish_chore
from flows.classify import shares
from flows.project.folder import Project
from flows.upgrading.overwritten import give_back
from flows.upgrading.review import review_raw_rows


def finish_upgrade(project: Project, connection: Connection) -> None:
    """Does the chores that can be done now, for the holder of the lock and without a commit."""
    owed = chores(connection)
    if REVIEW in owed:
        retention_days = None
        with suppress(BelowlineError):  # The next run will say what is wrong with the settings.
            retention_days = project.settings().retention_days
        review_raw_rows(connection, retention_days)
        finish_chore(connection, REVIEW)
    if GIVE_BACK in owed and give_back(project, connection):
        finish_chore(connection, GIVE_BACK)
    if ADD_UP in owed:
        shares.update_all(connection)
        finish_chore(connection, ADD_UP)
