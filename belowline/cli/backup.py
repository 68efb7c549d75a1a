"""`belowline backup`, `restore`, `snapshot` and `analyst`."""

import os
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from belowline.cli.output import print_rows
from db import lock
from db.analysts import add_analyst, readers, share
from db.backup import archive
from db.connection import connect, sqlalchemy_url
from db.errors import BelowlineError
from db.private import private_file
from db.queries import snapshots
from flows.project.folder import Project, SecretKeyError
from flows.runtime.terminal import inert, log, waiting

_SETTINGS, _KEY = "belowline.toml", "secret.key"


def backup(file: Path, replace: bool) -> None:
    project = Project.current()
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
            waiting("backing up"),
            private_file(file) as draft,
            ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as zipped,
        ):
            zipped.writestr(_SETTINGS, project.settings_path.read_bytes())
            if key:
                zipped.writestr(_KEY, key)
            archive.dump(connection, zipped)
    held = ", the settings and the secret key" if key else " and the settings"
    risk = " and test names against pseudonyms" if key else ""
    print(
        f"{inert(str(file))} holds the database{held}, unencrypted.\n"
        f"Whoever has it can read every comment{risk}. Keep it private."
    )


def restore(file: Path, replace: bool) -> None:
    project = Project.current()
    try:
        with ZipFile(file) as zipped:
            _restore(project, zipped, replace)
    except (BadZipFile, KeyError, EOFError, zlib.error):
        raise BelowlineError(f"{file} is no whole belowline backup. Nothing was changed.") from None
    log.info("Restored. Files that were sources are not in a backup: see `belowline status`.")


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
        with waiting("restoring"):
            archive.load(connection, zipped)
        connection.commit()
        if key and not given_key:
            with private_file(project.key_path) as draft:
                draft.write(key)
        project.settings_path.write_bytes(settings)
        project.report_path.unlink(missing_ok=True)
        project.finish_upgrade(connection)  # It needs the backup's key and settings.
        connection.commit()


def snapshot(name: str | None, folder: Path | None, drop: bool, output: str) -> None:
    with Project.current().connection() as connection:
        if name is None:
            print_rows(["schema", "created_at"], snapshots.listed(connection), output)
            return
        schema = snapshots.schema_of(name)
        exists = schema in snapshots.schemas(connection)
        if exists == (not drop) and not (exists and folder):
            state = "exists, and never changes" if exists else "does not exist"
            raise BelowlineError(f"The snapshot {name} {state}. `belowline snapshot` lists them.")
        lock.acquire(connection)
        if drop:
            snapshots.drop(connection, schema)
        elif not exists:
            snapshots.take(connection, schema)
            share(connection, readers(connection))
            log.info("Frozen. Query it as in: SELECT * FROM %s.comments", schema)
        connection.commit()
        if folder and not drop:
            from db.parquet import write_parquet

            paths = {
                table: folder / f"{table}.parquet"
                for table in snapshots.TABLES
                if f"{schema}.{table}" in snapshots.copies_of(connection, table)
            }
            for path in filter(Path.exists, paths.values()):
                raise BelowlineError(f"{path} exists. Export into another folder.")
            for table, path in paths.items():
                with private_file(path) as draft:
                    write_parquet(connection, f"{schema}.{table}", draft)
            log.info("Wrote %s files into %s.", len(paths), folder)


def analyst(name: str) -> None:
    with Project.current().database() as url, connect(url) as connection:
        password = add_analyst(connection, name)
        connection.commit()
    theirs = sqlalchemy_url(url)._replace(drivername="postgresql", username=name, password=password)
    log.info("This role reads the public views and the snapshots, and nothing else.")
    print(inert(theirs.difference_update_query(["user", "password"]).render_as_string(False)))
