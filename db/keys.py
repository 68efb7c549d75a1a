"""Identity. Some sources number comments per thread, so a key covers outlet, thread and id."""

import hashlib


def thread_key(outlet: str, thread_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id}")


def comment_key(outlet: str, thread_id: str | None, comment_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id or ''}\0{comment_id}")


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
