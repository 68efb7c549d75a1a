"""Takes e-mail addresses and the names in @mentions out of a text."""

import re
from collections.abc import Callable
from typing import Any

Pseudonymise = Callable[[str], str | None]

_NAME = r"\w(?:[\w.-]*\w)?"
_PERSON = re.compile(
    r"(?<![\w.+@-])(?P<email>[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,})"
    # Not a time or a price: "@5pm", "@20".
    rf"|(?<![\w@])@(?![\d.]+(?:[ap]m)?\b)(?P<handle>{_NAME}(?:@{_NAME})?)"
    r"|(?<![\w.])(?P<prefix>/?u/|(?:(?:www|old)\.)?reddit\.com/u(?:ser)?/)(?P<redditor>[\w-]{3,})"
)


def mask_people(text: str, pseudonymise: Pseudonymise) -> str:
    """A mention gets the pseudonym that the same name has as an author."""
    if "@" not in text and "u/" not in text and "/user/" not in text:
        return text

    def mask(match: re.Match[str]) -> str:
        if match["email"]:
            return "[email]"
        name = match["handle"] or match["redditor"]
        return (match["prefix"] or "@") + (pseudonymise(name) or name)

    return _PERSON.sub(mask, text)


def mask_within(value: Any, pseudonymise: Pseudonymise) -> Any:
    """`mask_people` on every string in a JSON value."""
    if isinstance(value, str):
        return mask_people(value, pseudonymise)
    if isinstance(value, dict):
        return {key: mask_within(inner, pseudonymise) for key, inner in value.items()}
    if isinstance(value, list):
        return [mask_within(inner, pseudonymise) for inner in value]
    return value
