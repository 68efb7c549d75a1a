"""The train, validation and test split. It depends on the comment alone, so it never moves."""

from xxhash import xxh3_64_intdigest

_TENTHS = ["train"] * 8 + ["validation", "test"]


def split_of(outlet: str, thread_id: str | None, text_key: int | None) -> str:
    """A thread stays together, or a model would be tested on threads that it has read."""
    unit = f"{outlet}\0{thread_id}" if thread_id else str(text_key)
    return _TENTHS[xxh3_64_intdigest(unit.encode()) % len(_TENTHS)]
