"""What a reader has to remember of a whole file. Past a few megabytes it moves to disk."""

import sqlite3
import weakref
from typing import Any

from xxhash import xxh3_64_intdigest

_MEMORY_KILOBYTES = 32_000


class Scratch:
    """A mapping in SQLite's nameless database, which leaves no file behind."""

    def __init__(self) -> None:
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        self._execute = database.cursor().execute
        self._execute(f"PRAGMA cache_size = -{_MEMORY_KILOBYTES}")
        self._execute("PRAGMA journal_mode = OFF")
        self._execute("CREATE TABLE kept (key INTEGER PRIMARY KEY, value)")

    def put(self, key: int, value: str | bytes | int) -> None:
        self._execute("REPLACE INTO kept VALUES (?, ?)", (key, value))

    def get(self, key: int) -> Any:
        row = self._execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def count(self, key: int) -> int:
        """How often this key has been counted, now included."""
        if self._execute("INSERT OR IGNORE INTO kept VALUES (?, 1)", (key,)).rowcount:
            return 1
        occurrence: int = self.get(key) + 1
        self.put(key, occurrence)
        return occurrence


def key_of(content: bytes) -> int:
    return xxh3_64_intdigest(content) - 2**63
