"""Hides an author's name where the row's links and other columns repeat it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

_NOT_A_LETTER = re.compile(r"[\W_]+")
_ASCII_WORD = re.compile(r"[a-z\d]+")
_LINK = re.compile(r"(?:\w+://|/|[\w-]+(?:\.[\w-]+)+/)\S*")
# This matches a subdomain, a step of the path, or a value in the query.
_PART_OF_A_LINK = re.compile(
    r"(?<=://)[\w-]+(?=\.[\w-]{4,}\.\w)|(?<=[/=#@~])(?<!://)[^/?&=#@~]+(?![^/?&#])"
)
_BEFORE_A_PERSON = re.compile(
    r"(?:[@~]|\b(?:u|users?|username|profiles?|members?|author|people)[/=])$", re.I
)
_AFTER_A_PERSON = re.compile(r"/status(?:es)?/")
# An author may be called one of these, but in a link or a column it is rarely the author.
_COMMON_WORDS = (
    "www news blog blogs forum forums article articles story stories post posts comment comments"
    " review reviews topic topics thread threads question questions status page pages video videos"
    " watch photo photos live media user users profile author admin home index about help support"
    " shop product products hotel hotels category tag archive world local politics opinion sport"
    " sports business culture science tech travel health music artikel nachrichten politik kultur"
    " wirtschaft meinung reise true false yes other test"
)
_COMMON_NAME = re.compile(rf".?.?|\d{{1,5}}|{_COMMON_WORDS.replace(' ', '|')}")


def search_key(name: str) -> str:
    """Returns a lower-case piece of the name that survives percent-encoding and lost accents."""
    name = name.lower()
    if name.isascii() and name.isalnum():
        return name
    return max(_ASCII_WORD.findall(name), key=len, default="")


class NameHider:
    """Replaces one name with its pseudonym, whatever its case, accents and punctuation."""

    def __init__(self, name: str, pseudonym: str, place: Iterable[str]) -> None:
        """`place` holds the outlet and the thread. A name that occurs in those is not hidden."""
        self._name, self._pseudonym = name, pseudonym
        self._normalised, self._search_key = _normalised(name), search_key(name)
        self._is_distinctive = not _COMMON_NAME.fullmatch(self._normalised) and not any(
            _normalised(word) == self._normalised
            for text in place
            if self._search_key in text.lower()
            for word in (text, *text.split("/"), *re.split("[/.=&]", text))
        )

    def hide(self, value: Any) -> Any:
        """Returns a JSON value with the name replaced."""
        if isinstance(value, dict):
            return {key: self.hide(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.hide, value))
        if type(value) not in (str, int) or self._search_key not in (text := str(value)).lower():
            return value
        if _LINK.fullmatch(text):
            return _PART_OF_A_LINK.sub(self._in_link, text)
        if self._is_distinctive and _normalised(text) == self._normalised:
            return self._pseudonym
        if self._is_distinctive and isinstance(value, str) and self._name in value:
            return re.sub(rf"(?<!\w){re.escape(self._name)}(?!\w)", self._pseudonym, value)
        return value

    def _in_link(self, part: re.Match[str]) -> str:
        link, (start, end) = part.string, part.span()
        is_name = _normalised(unquote(part[0])) == self._normalised != "" and (
            self._is_distinctive
            or _BEFORE_A_PERSON.search(link[max(start - 10, 0) : start])
            or _AFTER_A_PERSON.match(link, end)
        )
        return self._pseudonym if is_name else part[0]


def _normalised(name: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", name).casefold())
