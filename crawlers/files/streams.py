"""Looks at the beginning of a stream that can be read only once."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")

ROWS_TO_FIND_COLUMNS = 1000


def peek(items: Iterator[Item], count: int) -> tuple[list[Item], Iterator[Item]]:
    """Returns the first items, and all items. An error among the first is raised in its turn."""
    head: list[Item] = []
    try:
        for item in islice(items, count):
            head.append(item)
    except Exception as error:
        if not head:
            raise
        return head, chain(head, _raising(error))
    return head, chain(head, items)


def _raising(error: Exception) -> Iterator[Item]:
    yield from ()
    raise error
