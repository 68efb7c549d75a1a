"""Identity. Some sources number comments per thread, so a key covers outlet, thread and id."""

import hashlib

# Many people write the same text if it is shorter than this.
SHORT_TEXT = 40
# The part of a raw row's digest, and of its content hash, that goes by the text alone.
TEXT_BITS = 0xFFFF


def thread_key(outlet: str, thread_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id}")


def comment_key(outlet: str, thread_id: str | None, comment_id: str) -> bytes:
    return _hash(f"{outlet.casefold()}\0{thread_id or ''}\0{comment_id}")


def later_key(id_key: bytes, comment_id: int) -> bytes:
    """Returns the key of a comment that comes with an id which another has had before it."""
    return _hash(f"later\0{id_key.hex()}\0{comment_id}")


def author_mark(pseudonym: str) -> bytes:
    return _hash(f"author\0{pseudonym}")


def place_mark(id_key: bytes, author: str | None) -> bytes:
    """An id may be a mere position, so only with the same author is it the same comment."""
    return _hash(f"place\0{id_key.hex()}\0{author}") if author else id_key


def signature_mark(content_hash: int) -> bytes:
    return _hash(f"signature\0{content_hash & ~TEXT_BITS}")


def reject_mark(digest: int) -> bytes:
    return digest.to_bytes(8, signed=True)


def text_mark(author: str | None, thread_id: str | None, text: str | None) -> bytes:
    """Many people write the same short text, so that counts only within its thread."""
    text = text or ""
    return _hash(f"text\0{author}\0{thread_id if len(text) < SHORT_TEXT else ''}\0{text}")


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
