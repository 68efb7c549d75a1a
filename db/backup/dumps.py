"""Makes pg_dump archives without the rows of our tables, and replays them in a transaction.

pg_restore would write through a connection of its own, so here it only prints the SQL.
"""

import logging
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple, Self

from sqlalchemy import Connection

from db.backup import catalog
from db.connection import driver, execute, for_client_program
from db.errors import BelowlineError
from db.server.programs import client_program

log = logging.getLogger("belowline")

_ENTRY = re.compile(r"^(\d+); (\d+) (\d+) (\w+).*(?:\n;\s+depends on:(.*))?", re.M)
_COPY = re.compile(rb"COPY .* FROM stdin;\n")
_FIRST_ENTRY = (b"-- Name: ", b"-- Data for Name: ")


class DumpEntry(NamedTuple):
    """Holds one line of an archive's table of contents."""

    number: int
    catalog_id: int  # It is 0 for what is no object by itself, such as a table's rows.
    object_id: int
    kind: str  # Only its first word is kept.
    depends_on: list[int]


@dataclass(frozen=True)
class Dump:
    path: Path
    postgres_version: int
    vector_schema: str
    # These names tell, by entry, whether a database has the object already.
    identities: Mapping[int, str]

    @classmethod
    def make(cls, connection: Connection, path: Path, without_rows: list[str]) -> Self:
        """Dumps what the connection's transaction sees, which must not have written yet."""
        if unreadable := catalog.unreadable_tables(connection):
            log.warning("This role may not read, and so leaves out: %s.", ", ".join(unreadable))
        snapshot = execute(connection, "SELECT pg_export_snapshot()").scalar()
        address, password = for_client_program(connection.engine.url)
        options = ["--format=custom", "--compress=0", "--encoding=UTF8", "--no-subscriptions"]
        options += [f"--exclude-table={table}" for table in unreadable]
        options += [f"--exclude-table-data={table}" for table in without_rows]
        options += [f"--snapshot={snapshot}", f"--file={path}", f"--dbname={address}"]
        version = driver(connection).info.server_version // 10_000
        with _output_of(client_program("pg_dump", version), options, password) as output:
            output.read()
        objects = {
            entry.number: (entry.catalog_id, entry.object_id)
            for entry in _entries(path, version)
            if entry.catalog_id and entry.kind != "DEFAULT"  # A default goes with its table.
        }
        identities = catalog.identify(connection, objects)
        return cls(path, version, catalog.vector_schema(connection), identities)

    def restore_missing(
        self, connection: Connection, unwanted: set[str], keep_owners: bool
    ) -> None:
        """Creates the objects that the database lacks, with their rows and comments."""
        present = catalog.identities(connection) | unwanted
        missing: set[int] = set()
        entries = [entry for entry in self._entries() if entry.kind != "ACL"]
        for entry in entries:
            if entry.number in self.identities:
                is_missing = self.identities[entry.number] not in present
            else:
                is_missing = not missing.isdisjoint(entry.depends_on)
            if is_missing:
                missing.add(entry.number)
        wanted = [entry for entry in entries if entry.number in missing]
        self._replay(connection, wanted, [] if keep_owners else ["--no-owner"])

    def restore_grants(self, connection: Connection, untouched: set[str]) -> None:
        """Grants again what was granted on objects that have been made anew."""
        remade = {number for number, name in self.identities.items() if name not in untouched}
        grants = [e for e in self._entries() if e.kind == "ACL" and remade & set(e.depends_on)]
        self._replay(connection, grants, [])

    def _entries(self) -> list[DumpEntry]:
        return _entries(self.path, self.postgres_version)

    def _replay(self, connection: Connection, entries: list[DumpEntry], options: list[str]) -> None:
        chosen = self.path.with_suffix(".list")
        chosen.write_text("".join(f"{entry.number};\n" for entry in entries))
        options = [*options, "--no-tablespaces", "--no-table-access-method", "--file=-"]
        program = client_program("pg_restore", self.postgres_version)
        relocated = catalog.relocating_vector(connection, self.vector_schema)
        with (
            _output_of(program, [*options, f"--use-list={chosen}", str(self.path)]) as script,
            _as_a_user_would_create(connection),
        ):
            _execute_script(connection, script, relocated)


def _entries(path: Path, postgres_version: int) -> list[DumpEntry]:
    program = client_program("pg_restore", postgres_version)
    with _output_of(program, ["--list", "--verbose", str(path)]) as output:
        listed = _ENTRY.findall(output.read().decode())
    return [
        DumpEntry(
            int(number), int(catalog_id), int(object_id), kind, list(map(int, others.split()))
        )
        for number, catalog_id, object_id, kind, others in listed
    ]


def _execute_script(
    connection: Connection, script: IO[bytes], relocated: Callable[[str], str]
) -> None:
    """Does what psql would. The script's opening settings would outlast it, so they are skipped."""
    cursor, statements = driver(connection).cursor(), bytearray()
    lines = dropwhile(lambda line: not line.startswith(_FIRST_ENTRY), script)
    for line in lines:
        if _COPY.fullmatch(line):
            cursor.execute(relocated(statements.decode()))
            statements.clear()
            with cursor.copy(line) as copy:
                for row in iter(lines.__next__, b"\\.\n"):
                    copy.write(row)
        elif not line.startswith(b"\\unrestrict "):
            statements += line
    cursor.execute(relocated(statements.decode()))


@contextmanager
def _as_a_user_would_create(connection: Connection) -> Iterator[None]:
    """In a user's function, `comments` means the view, and may come before what it reads."""
    usual = execute(connection, "SHOW search_path").scalar()
    execute(connection, "SET LOCAL search_path = public; SET LOCAL check_function_bodies = off")
    yield
    execute(connection, "SELECT set_config('search_path', %(usual)s, true)", usual=usual)


@contextmanager
def _output_of(
    program: Path, arguments: list[str], variables: Mapping[str, str] | None = None
) -> Iterator[IO[bytes]]:
    environment = {**os.environ, **(variables or {})}
    with TemporaryFile() as errors:
        with subprocess.Popen(
            [program, *arguments], stdout=subprocess.PIPE, stderr=errors, env=environment
        ) as process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            cause = errors.readline().decode(errors="replace").strip()
            raise BelowlineError(cause or f"{program.name} was stopped.")
