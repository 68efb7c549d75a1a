"""The project's secrets, and the pseudonyms made with its key."""

import hashlib
import os
import re
import secrets
import tempfile
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

PSEUDONYM = re.compile(r"u[\da-f]{16}")

# Many people go by these, so they name nobody.
_NOBODY = {
    *("", "-", "0", "[deleted]", "[removed]", "[gelöscht]", "none", "null", "nan", "n/a"),
    *("unknown", "anonymous", "anonym", "guest", "gast", "unbekannt", "deleted user"),
}


def stored_secret(path: Path) -> str:
    """Returns the secret in this mode-600 file. Whoever asks first makes it up."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_hex(24))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text().strip()


class Pseudonyms:
    """Gives one name one pseudonym, which cannot be traced back without the key."""

    def __init__(self, key: str, keep_names: bool = False) -> None:
        self._key = hashlib.blake2b(key.encode()).digest()
        self.keep_names = keep_names
        self.fingerprint = hashlib.sha256(self._key).hexdigest()[:32]
        self.of = lru_cache(100_000)(self._of)

    def _of(self, name: str) -> str | None:
        if (plain := _plain(name)) in _NOBODY:
            return None
        return name.strip() if self.keep_names else self._hash(plain)

    def of_stored(self, author: str) -> str:
        """Returns a stored author's pseudonym. The author is a name if `keep_names` was on then."""
        return author if PSEUDONYM.fullmatch(author) else self.hidden(author)

    def hidden(self, name: str) -> str:
        """Returns the pseudonym, also where names are kept."""
        return self._hash(_plain(name))

    def _hash(self, plain: str) -> str:
        return f"u{hashlib.blake2b(plain.encode(), key=self._key, digest_size=8).hexdigest()}"


def at_site(user: str, site: str) -> str:
    """Each site has a user 42, so a number names somebody only together with its site."""
    return f"{user}@{site}" if user.isdecimal() else user


def is_somebody(name: str) -> bool:
    return _plain(name) not in _NOBODY


def _plain(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return " ".join(plain.removeprefix("@").removeprefix("/").removeprefix("u/").split())
