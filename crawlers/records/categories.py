"""Tells a column of categories, such as sections, from one that holds a few people's names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from crawlers.records.columns import name_in_words, plain_name

_MOST_CATEGORIES = 50
_LONGEST, _MOST_WORDS = 40, 4
# A value that this many authors share, on average, describes none of them.
_AUTHORS_TO_SHARE = 3
_ROWS_TO_SHOW_SEVERAL = 10
_TEXTS_TO_FIND_LANGUAGE = 30
_PIECE = re.compile(r"[^\W\d_]+|\d+")
_BRAND_OR_PLACE = re.compile(r"[^\W\d_]{2,20}(?: [^\W\d_]{2,20})?")
_GERMAN_ENDINGS = ("e", "en", "n", "er", "es")

Kind = Literal["word", "name", "unknown"]


class Categories:
    """A category is a short value that recurs, and is made of codes and dictionary words."""

    def __init__(self, authors: Iterable[str], texts: Sequence[str]) -> None:
        self._authors = set(map(plain_name, authors))
        self._texts = texts

    def test(self, cells: list[tuple[str, str | None]], rows: int) -> Callable[[str], bool]:
        """Returns the test for the values of a column that has these, each with its author."""
        authors: dict[str, set[str | None]] = defaultdict(set)
        for value, author in cells:
            authors[value].add(author)
        if len(authors) > min(max(rows / 2, 3), _MOST_CATEGORIES):
            return lambda _: False
        # No dictionary tells Berlin from Anna, so a name needs other evidence.
        is_shared = sum(len(its - {None}) for its in authors.values()) >= _AUTHORS_TO_SHARE * len(
            authors
        )
        words = sum(self._kind_of(value) == "word" for value in authors)
        known = sum(self._kind_of(value) != "unknown" for value in authors)
        if is_shared and known * 2 > len(authors):  # Then "iPhone" is what "Android" is.
            odd = {value for value in authors if _BRAND_OR_PLACE.fullmatch(value)}
            odd = {value for value in odd if self._is_no_full_name(value)}
            return lambda value: value in odd or self._kind_of(value) != "unknown"
        if authors and (is_shared or (words > 1 and words * 3 >= len(authors) * 2)):
            return lambda value: self._kind_of(value) != "unknown"
        # Mara and Rose are words too. Among several names, most would not be.
        is_in_doubt = len(cells) < _ROWS_TO_SHOW_SEVERAL
        return lambda value: (
            self._kind_of(value) == "word" and not (is_in_doubt and value.istitle())
        )

    def are_words(self, keys: Iterable[str]) -> bool:
        return all(
            self._kind_of(name_in_words(key) or key) == "word" and "@" not in key for key in keys
        )

    def _is_no_full_name(self, value: str) -> bool:
        """Whether it is no author, and one word or starts with a common one, like "New York"."""
        first, *rest = value.split()
        is_common = _dictionary("en").get(first.lower(), "").islower()
        return plain_name(value) not in self._authors and (not rest or is_common)

    def _kind_of(self, value: str) -> Kind:
        """A name is one proper noun, or words with a number, such as "user 12"."""
        pieces = _PIECE.findall(value[: _LONGEST + 1])
        is_short = len(value) <= _LONGEST and len(pieces) <= _MOST_WORDS + 2 * value.isupper()
        digits = sum(len(piece) for piece in pieces if piece.isdecimal())
        if not is_short or digits > 4 or "@" in value or plain_name(value) in self._authors:
            return "unknown"
        kinds = set(map(self._kind_of_piece, pieces))
        if kinds <= {"word"}:
            return "name" if digits and any(map(str.isalpha, pieces)) else "word"
        return "name" if kinds == {"name"} and len(pieces) == 1 else "unknown"

    def _kind_of_piece(self, piece: str) -> Kind:
        if piece.isdecimal():
            return "word" if len(piece) <= 3 else "unknown"
        if len(piece) <= (4 if piece.isupper() else 2 if piece.istitle() else 3):  # CDU, en, iOS
            is_name = (piece.istitle() and len(piece) == 2) or (
                piece.islower() and len(piece) == 3 and piece.title() in _dictionary("en")
            )
            return "name" if is_name else "word"
        kind: Kind = "unknown"
        for language in ("en", self._language, "de"):
            lemmas = _dictionary(language)
            if language == "de" and _is_german_noun(piece.title(), lemmas):
                return "word"
            if piece.istitle() and lemmas.get(piece, "").istitle():
                if language == "en":
                    return "name"
                kind = "name"
            elif lemmas.get(piece.lower(), "").islower():
                return "word"
        return kind

    @cached_property
    def _language(self) -> str:
        import eldc

        eldc.init()
        texts = (text[:200] for text in self._texts[:_TEXTS_TO_FIND_LANGUAGE])
        guess = eldc.detect_details(" ".join(texts))
        return str(guess.language) if guess.reliable else "en"


def _dictionary(language: str) -> Mapping[str, str]:
    """From a word to its lemma. It is empty for a language that simplemma does not know."""
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY

    with suppress(ValueError):
        return LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(language)
    return {}


def _is_german_noun(word: str, lemmas: Mapping[str, str]) -> bool:
    """German writes nouns like names. A name takes no ending but -s."""
    lemma = lemmas.get(word)
    return lemma is not None and (
        (lemma != word and not word.endswith("s"))
        or any(lemmas.get(lemma + ending) == lemma for ending in _GERMAN_ENDINGS)
    )
