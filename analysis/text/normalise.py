"""One spelling for what looks the same, and the texts that only stand in for a comment."""

import re
import unicodedata

# Colour codes, control characters, and invisible marks. Joiners stay: emoji and Persian need them.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"
    r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)
_GONE = "deleted|removed|gelöscht|entfernt"
_PLACEHOLDER = re.compile(
    rf"[\[(<] ?(?:(?:comment|post|kommentar|beitrag) )?(?:{_GONE})"
    r"(?: (?:by|von|vom) [\w ]+)? ?[\])>]"
    rf"|this (?:comment|post) (?:was|has been) (?:{_GONE})(?: by [\w ]+)?\.?"
    rf"|(?:dieser|der) (?:kommentar|beitrag) wurde (?:vo[nm] [\w ]+ )?(?:{_GONE})\.?",
    re.I,
)


def normalise(text: str) -> str:
    """Returns the text in NFC, with single spaces, no empty lines and nothing invisible."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    return "\n".join(filter(None, lines))


def is_placeholder(text: str) -> bool:
    return len(text) < 100 and _PLACEHOLDER.fullmatch(text) is not None
