"""Postgres and pgvector from conda-forge, fetched once for all of a user's projects."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import platformdirs

from db.errors import BelowlineError
from db.server.shared import locked

log = logging.getLogger("belowline")

DEFAULT_VERSION = 18


def client_program(name: str, server_version: int) -> Path:
    """Finds a pg_dump or pg_restore that is as new as the server: the machine's, or else ours."""
    version = max(server_version, DEFAULT_VERSION)
    if installed := shutil.which(name):
        output = subprocess.run([installed, "--version"], capture_output=True, text=True).stdout
        if re.search(rf"\) {version}\b", output):
            return Path(installed)
    return postgres_programs(str(version)) / name


def postgres_programs(major_version: str) -> Path:
    """Returns the folder that holds `postgres`, `initdb` and `psql`."""
    # Postgres will not run as root, and no other user can read root's own cache.
    is_root = os.geteuid() == 0
    cache = Path("/var/cache/belowline") if is_root else platformdirs.user_cache_path("belowline")
    prefix = cache / f"postgres-{major_version}"
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with locked(cache / "fetch.lock"):
                if not complete.exists():
                    _fetch(major_version, prefix)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _fetch(major_version: str, prefix: Path) -> None:
    import asyncio

    import rattler

    async def install(downloads: Path) -> None:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"postgresql {major_version}.*", "pgvector >=0.8"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)

    log.info("Fetching Postgres %s from conda-forge. This happens once.", major_version)
    try:
        with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
            asyncio.run(install(Path(downloads)))
    except Exception as error:  # The errors of rattler share no base class.
        raise BelowlineError(
            f"Postgres could not be fetched from conda-forge: {str(error).splitlines()[0]}\n"
            "Check the network, or set BELOWLINE_DATABASE_URL to a server of your own. With that, "
            f"backups need pg_dump and pg_restore {major_version} on the PATH."
        ) from error
