"""Identity. Some sources number comments per thread, so a key covers outlet, thread and id."""

import hashlib

_SHORT_TEXT = 40


def thread_key(outlet: str, thread_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id}")


def comment_key(outlet: str, thread_id: str | None, comment_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id or ''}\0{comment_id}")


def author_mark(pseudonym: str) -> bytes:
    return _hash(f"author\0{pseudonym}")


def place_mark(key: bytes, author: str | None) -> bytes | None:
    """For ids that may be mere positions: only with the same author is it the same comment."""
    return _hash(f"place\0{key.hex()}\0{author}") if author else None


def text_mark(author: str | None, thread_id: str | None, text: str | None) -> bytes:
    """Many people write the same short text, so that counts only within its thread."""
    text = text or ""
    return _hash(f"text\0{author}\0{thread_id if len(text) < _SHORT_TEXT else ''}\0{text}")


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
