"""Takes e-mail addresses, and the names in @mentions and in links to accounts, out of a text."""

import re
from collections.abc import Callable
from typing import Any

Pseudonymise = Callable[[str], str | None]

_NAME = r"\w(?:[\w.-]*\w)?"
_PERSON = re.compile(
    r"(?<![\w.+@-])(?P<email>[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,})"
    # A time or a price, such as "@5pm" or "@20", is no mention.
    rf"|(?<![\w@])@(?![\d.]+(?:[ap]m)?\b)(?P<handle>{_NAME}(?:@{_NAME})?)"
    r"|(?<![\w.])(?P<prefix>/?u/)(?P<user>[\w-]{3,})"
)
# Each pattern ends where an account's name begins.
_BEFORE_AN_ACCOUNT = [
    r"(?:\w+\.)?(?:(?:twitter|x|instagram|facebook)\.com|t\.me)/"
    r"(?:#!/|stories/|people/|profile\.php\?id=)?+",
    r"(?:\w+\.)?(?:linkedin\.com/in|youtube\.com/(?:c|channel))/",
    r"[\w-]++(?:\.[\w-]++)+(?::\d+)?/"
    r"(?:(?:users?|profiles?|members?|author)/(?:\d+/(?=\w))?|user\?id=|(?=[\w.-]+/status/\d))",
]
_NO_ACCOUNT = (
    r"i|p|reels?|tv|explore|hashtag|home|intent|search|share|sharer|watch|groups|pages|events"
    r"|media|photos?|login|sign_in|register|settings|edit|help|guide|manual|\w+\.(?:php|html?)"
)
_ACCOUNT = re.compile(
    rf"(?<![\w.-])(?P<prefix>{'|'.join(_BEFORE_AN_ACCOUNT)})"
    rf"(?!(?:{_NO_ACCOUNT})(?![\w-]|\.\w))(?P<user>[\w%](?:[\w%.-]*\w)?)",
    re.I,
)
# An author's own name has left a row's links before they come here.
_PSEUDONYM = re.compile(r"u[\da-f]{16}")


def mask_people(text: str, pseudonymise: Pseudonymise) -> str:
    """A name gets the pseudonym that it has as an author."""
    if "@" not in text and "/" not in text:
        return text

    def mask(match: re.Match[str]) -> str:
        if not (name := match["user"] or match["handle"]):
            return "[email]"
        hidden = None if _PSEUDONYM.fullmatch(name) else pseudonymise(name)
        return (match["prefix"] or "@") + (hidden or name)

    if "@" in text or "u/" in text:
        text = _PERSON.sub(mask, text)
    # Searching only the words that can be links is several times as fast.
    words = text.split(" ")
    return " ".join([_ACCOUNT.sub(mask, w) if "/" in w and "." in w else w for w in words])


def mask_within(value: Any, pseudonymise: Pseudonymise) -> Any:
    """Applies `mask_people` to every string in a JSON value."""
    if isinstance(value, str):
        return mask_people(value, pseudonymise)
    if isinstance(value, dict):
        return {key: mask_within(inner, pseudonymise) for key, inner in value.items()}
    if isinstance(value, list):
        return [mask_within(inner, pseudonymise) for inner in value]
    return value
