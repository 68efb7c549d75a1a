"""The form in which services return rows."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Result(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
