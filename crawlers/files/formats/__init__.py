"""The formats, one module each. Any module in this folder is tried."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from crawlers.files.opening import DataFile
from crawlers.records.rows import Record
from crawlers.records.sources import Source


class Format(Protocol):
    """One with a row a line may add `can_resume(file)`, and then heeds `DataFile.after_line`.

    One whose authors are numbers that each site gives out anew sets `NUMBERS_USERS`.
    """

    SUFFIXES: tuple[str, ...]  # Those that are looked at in a folder.

    def recognise(self, file: DataFile, source: Source) -> str | None:
        """A few words for the user, if the file is in this format."""

    def read(self, file: DataFile, source: Source) -> Iterator[Record]: ...


# The first that recognises a file reads it, so these come last.
_GENERAL = ["jsonl", "json", "csv"]
_PARTICULAR = [one.name for one in pkgutil.iter_modules(__path__) if one.name not in _GENERAL]
FORMATS = [cast(Format, import_module(f"{__name__}.{name}")) for name in _PARTICULAR + _GENERAL]


def can_resume(found: Format, file: DataFile) -> bool:
    return hasattr(found, "can_resume") and bool(found.can_resume(file))
