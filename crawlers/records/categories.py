"""Tells a column of categories, such as sections, from one that holds a few people's names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from crawlers.records.columns import name_in_words, plain_name

_MOST_CATEGORIES = 50
_MOST_CHARACTERS, _MOST_WORDS = 40, 4
# A value that this many authors share, on average, describes none of them.
_AUTHORS_TO_SHARE = 3
_ROWS_TO_SHOW_SEVERAL = 10
_TEXTS_TO_FIND_LANGUAGE = 30
_PIECE = re.compile(r"[^\W\d_]+|\d+")
_BRAND_OR_PLACE = re.compile(r"[^\W\d_]{2,20}(?: [^\W\d_]{2,20})?")
_GERMAN_ENDINGS = ("e", "en", "n", "er", "es")

WordKind = Literal["word", "name", "unknown"]


class Categories:
    """A category is a short value that recurs, and is made of codes and dictionary words."""

    def __init__(self, authors: Iterable[str], texts: Sequence[str]) -> None:
        self._authors = set(map(plain_name, authors))
        self._texts = texts

    def test(self, cells: list[tuple[str, str | None]], rows: int) -> Callable[[str], bool]:
        """Returns the test for a column's values, given sharing sample values and their authors."""
        authors: dict[str, set[str | None]] = defaultdict(set)
        for value, author in cells:
            authors[value].add(author)
        if len(authors) > min(max(rows / 2, 3), _MOST_CATEGORIES):
            return lambda _: False
        # No dictionary tells Berlin from Anna, so a name needs other evidence.
        shared = sum(len(sharing - {None}) for sharing in authors.values())
        is_shared = shared >= _AUTHORS_TO_SHARE * len(authors)
        kinds = list(map(self._kind_of, authors))
        words, known = kinds.count("word"), len(kinds) - kinds.count("unknown")
        if is_shared and known * 2 > len(authors):
            brands = set(filter(self._is_brand_or_place, authors))
            return lambda value: value in brands or self._kind_of(value) != "unknown"
        if authors and (is_shared or (words > 1 and words * 3 >= len(authors) * 2)):
            return lambda value: self._kind_of(value) != "unknown"
        # Mara and Rose are dictionary words too, and a few rows cannot show that they are names.
        has_few_rows = len(cells) < _ROWS_TO_SHOW_SEVERAL
        return lambda value: (
            self._kind_of(value) == "word" and not (has_few_rows and value.istitle())
        )

    def are_words(self, keys: Iterable[str]) -> bool:
        return all(
            self._kind_of(name_in_words(key) or key) == "word" and "@" not in key for key in keys
        )

    def _is_brand_or_place(self, value: str) -> bool:
        """Accepts one word, or two that begin with a common one, like "New York"."""
        if not _BRAND_OR_PLACE.fullmatch(value):
            return False
        first, *rest = value.split()
        is_common = _dictionary("en").get(first.lower(), "").islower()
        return plain_name(value) not in self._authors and (not rest or is_common)

    def _kind_of(self, value: str) -> WordKind:
        """Counts one proper noun as a name, and also words with a number, such as "user 12"."""
        pieces = _PIECE.findall(value[: _MOST_CHARACTERS + 1])
        is_short = (
            len(value) <= _MOST_CHARACTERS and len(pieces) <= _MOST_WORDS + 2 * value.isupper()
        )
        digits = sum(len(piece) for piece in pieces if piece.isdecimal())
        if not is_short or digits > 4 or "@" in value or plain_name(value) in self._authors:
            return "unknown"
        kinds = set(map(self._kind_of_piece, pieces))
        if kinds <= {"word"}:
            return "name" if digits and any(map(str.isalpha, pieces)) else "word"
        return "name" if kinds == {"name"} and len(pieces) == 1 else "unknown"

    def _kind_of_piece(self, piece: str) -> WordKind:
        if piece.isdecimal():
            return "word" if len(piece) <= 3 else "unknown"
        # It is a code, such as CDU, en or iOS.
        if len(piece) <= (4 if piece.isupper() else 2 if piece.istitle() else 3):
            is_name = (piece.istitle() and len(piece) == 2) or (
                piece.islower() and len(piece) == 3 and piece.title() in _dictionary("en")
            )
            return "name" if is_name else "word"
        kind: WordKind = "unknown"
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
    """Maps words to their lemmas. It is empty for a language that simplemma does not know."""
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY

    with suppress(ValueError):
        return LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(language)
    return {}


def _is_german_noun(word: str, lemmas: Mapping[str, str]) -> bool:
    """German capitalises nouns like names, but a name takes no ending other than -s."""
    lemma = lemmas.get(word)
    return lemma is not None and (
        (lemma != word and not word.endswith("s"))
        or any(lemmas.get(lemma + ending) == lemma for ending in _GERMAN_ENDINGS)
    )
