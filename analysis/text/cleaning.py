"""All that is derived from a comment's published text."""

from typing import NamedTuple

import eldc

from analysis.text.duplicates import bare_words, buckets, exact_key
from analysis.text.markup import to_plain_text
from analysis.text.normalise import is_placeholder, normalise
from analysis.text.privacy import Pseudonymise, mask_people
from analysis.text.tokens import token_line


class Readable(NamedTuple):
    text: str
    quoted_text: str | None
    tokens: str


class CleanText(NamedTuple):
    text: str
    quoted_text: str | None
    tokens: str
    text_key: int
    buckets: list[int]
    language: str | None


def readable(published: str, pseudonymise: Pseudonymise) -> Readable | None:
    """Returns all that scoring needs, or None for a placeholder such as "[deleted]"."""
    plain = to_plain_text(published)
    text = normalise(plain.text)
    if is_placeholder(text):
        return None
    text = mask_people(text, pseudonymise)
    quoted = mask_people(normalise(plain.quoted), pseudonymise) if plain.quoted else None
    return Readable(text, quoted or None, token_line(" ".join([text, *plain.link_targets])))


def stands_in(published: str) -> bool:
    """Says whether `readable` would find a placeholder in it."""
    return is_placeholder(normalise(to_plain_text(published).text))


def clean_text(published: str, pseudonymise: Pseudonymise) -> CleanText | None:
    if (found := readable(published, pseudonymise)) is None:
        return None
    words = bare_words(found.tokens)
    return CleanText(*found, exact_key(words, found.text), buckets(words), _language(words))


def _language(words: list[str]) -> str | None:
    eldc.init()
    guess = eldc.detect_details(" ".join(words[:200]))
    return str(guess.language) if guess.reliable else None
