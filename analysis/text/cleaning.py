"""All that is derived from a comment's published text."""

from typing import NamedTuple

import eldc

from analysis.text.duplicates import bare_words, buckets, exact_key
from analysis.text.markup import to_plain_text
from analysis.text.normalise import is_placeholder, normalise
from analysis.text.privacy import Pseudonymise, mask_people
from analysis.text.tokens import token_line


class CleanText(NamedTuple):
    text: str
    quoted_text: str | None
    tokens: str
    text_key: int
    buckets: list[int]
    language: str | None


def clean_text(published: str, pseudonymise: Pseudonymise) -> CleanText | None:
    """None for a placeholder such as "[deleted]"."""
    plain = to_plain_text(published)
    text = normalise(plain.text)
    if is_placeholder(text):
        return None
    text = mask_people(text, pseudonymise)
    quoted = mask_people(normalise(plain.quoted), pseudonymise) if plain.quoted else None
    tokens = token_line(" ".join([text, *plain.link_targets]))
    words = bare_words(tokens)
    return CleanText(
        text, quoted or None, tokens, exact_key(words, text), buckets(words), _language(words)
    )


def _language(words: list[str]) -> str | None:
    eldc.init()
    guess = eldc.detect_details(" ".join(words[:200]))
    return str(guess.language) if guess.reliable else None
