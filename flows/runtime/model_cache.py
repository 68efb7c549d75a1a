"""Keeps the models that batches load, so that a process loads each only once."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Model = TypeVar("Model")

_clear_caches: list[Callable[[], None]] = []


def cached_model(load: Callable[[str, int], Model]) -> Callable[[str, int], Model]:
    """Decorates a function of a database's URL and a model's id. The last model is kept."""
    cached = lru_cache(1)(load)
    _clear_caches.append(cached.cache_clear)
    return cached


@lru_cache(1)
def begin_stage(stage: str) -> None:
    """A Dask worker outlives the run, and after a restore an id may stand for another model."""
    for clear in _clear_caches:
        clear()
