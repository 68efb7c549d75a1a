"""Holds what a reader has to remember of a whole file. Past a few megabytes it moves to disk."""

import sqlite3
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

from xxhash import xxh3_64_intdigest

_MEMORY_KILOBYTES = 32_000
_COUNTS_IN_MEMORY = 300_000  # They take about 20 MB.


class DiskMap:
    """Maps integers to values in SQLite's temporary database, which leaves no file behind."""

    def __init__(self) -> None:
        self._first_counts: dict[int, int] = {}

    @cached_property
    def _execute(self) -> Callable[..., sqlite3.Cursor]:
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.execute(f"PRAGMA cache_size = -{_MEMORY_KILOBYTES}")
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("CREATE TABLE kept (key INTEGER PRIMARY KEY, value)")
        return database.cursor().execute

    def __setitem__(self, key: int, value: str | bytes | int) -> None:
        self._execute("REPLACE INTO kept VALUES (?, ?)", (key, value))

    def __getitem__(self, key: int) -> Any:
        """Returns None for a key that has no value."""
        row = self._execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def count(self, key: int) -> int:
        """Counts this key, and returns how often it has been counted."""
        counts = self._first_counts
        if len(counts) < _COUNTS_IN_MEMORY or key in counts:
            counts[key] = counts.get(key, 0) + 1
            return counts[key]
        occurrence: int = (self[key] or 0) + 1
        self[key] = occurrence
        return occurrence


def key_of(content: bytes) -> int:
    return xxh3_64_intdigest(content) - 2**63
