"""What each member costs."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch(defaultdict[str, float]):
    """Each member's seconds. Those of a kind of features count for all its members."""

    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def timing(self, *members: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        for member in members:
            self[member] += time.perf_counter() - start
