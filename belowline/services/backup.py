"""Writes a whole project into one file, and fills a project from that."""

import os
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from db import lock
from db.backup import archive
from db.errors import BelowlineError
from db.private import private_file
from flows.project.folder import Project, SecretKeyError
from flows.runtime.terminal import bar, log

_SETTINGS, _KEY = "belowline.toml", "secret.key"


def backup(project: Project, file: Path, replace: bool) -> bool:
    """Returns whether the backup holds the secret key."""
    if file.exists() and not replace:
        raise BelowlineError(f"{file} exists. Name another file, or add --replace.")
    with project.connection() as connection:
        try:
            key = project.secret_key(connection)
        except SecretKeyError as error:
            key = None
            log.warning("%s The backup holds no key, and runs will need it.", error.cause)
        connection.commit()
        with (
            bar("backing up"),
            private_file(file) as draft,
            ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as zipped,
        ):
            zipped.writestr(_SETTINGS, project.settings_path.read_bytes())
            if key:
                zipped.writestr(_KEY, key)
            archive.dump(connection, zipped)
    return key is not None


def restore(project: Project, file: Path, replace: bool) -> None:
    try:
        with ZipFile(file) as zipped:
            _restore(project, zipped, replace)
    except (BadZipFile, KeyError, EOFError, zlib.error):
        raise BelowlineError(f"{file} is no whole belowline backup. Nothing was changed.") from None


def _restore(project: Project, zipped: ZipFile, replace: bool) -> None:
    settings = zipped.read(_SETTINGS)
    key = zipped.read(_KEY) if _KEY in zipped.namelist() else None
    given_key = os.environ.get("BELOWLINE_SECRET_KEY")
    if key and given_key and given_key.encode() != key:
        raise BelowlineError(
            "BELOWLINE_SECRET_KEY is not the key of this backup.\n"
            f"Unset it, or set it to what this prints: unzip -p FILE {_KEY}"
        )
    with project.connection() as connection:
        lock.acquire(connection)
        has_own_settings = project.has_settings() and project.settings_path.read_bytes() != settings
        if not replace and (has_own_settings or not archive.is_empty(connection)):
            raise BelowlineError(
                "This project has data or settings of its own. --replace overwrites them for good, "
                "and keeps those of your own tables, views and functions that the backup lacks."
            )
        with bar("restoring"):
            archive.load(connection, zipped)
        connection.commit()
        if key and not given_key:
            with private_file(project.key_path) as draft:
                draft.write(key)
        project.settings_path.write_bytes(settings)
        project.report_path.unlink(missing_ok=True)
        project.finish_upgrade(connection)  # It needs the backup's key and settings.
        connection.commit()
