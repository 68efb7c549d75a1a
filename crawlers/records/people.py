"""A row's links and other columns may repeat its author's name. It is hidden there too."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

_NOT_A_LETTER = re.compile(r"[\W_]+")
_ASCII_WORD = re.compile(r"[a-z\d]+")
_LINK = re.compile(r"(?:\w+://|/|[\w-]+(?:\.[\w-]+)+/)\S*")
# A subdomain, a step of the path, or a value in the query.
_PART_OF_A_LINK = re.compile(
    r"(?<=://)[\w-]+(?=\.[\w-]{4,}\.\w)|(?<=[/=#@~])(?<!://)[^/?&=#@~]+(?![^/?&#])"
)
_BEFORE_A_PERSON = re.compile(
    r"(?:[@~]|\b(?:u|users?|username|profiles?|members?|author|people)[/=])$", re.I
)
_AFTER_A_PERSON = re.compile(r"/status(?:es)?/")
# Someone may go by one of these, but in a link or a column it is far likelier to mean itself.
_COMMON_WORDS = (
    "www news blog blogs forum forums article articles story stories post posts comment comments"
    " review reviews topic topics thread threads question questions status page pages video videos"
    " watch photo photos live media user users profile author admin home index about help support"
    " shop product products hotel hotels category tag archive world local politics opinion sport"
    " sports business culture science tech travel health music artikel nachrichten politik kultur"
    " wirtschaft meinung reise true false yes other test"
)
_SAYS_NOTHING = re.compile(rf".?.?|\d{{1,5}}|{_COMMON_WORDS.replace(' ', '|')}")


def clue_to(name: str) -> str:
    """A piece of it, in lower case, that survives percent-encoding and the loss of accents."""
    name = name.lower()
    if name.isascii() and name.isalnum():
        return name
    return max(_ASCII_WORD.findall(name), key=len, default="")


class Person:
    """Finds one name, whatever its case, accents and punctuation."""

    def __init__(self, name: str, pseudonym: str, place: Iterable[str]) -> None:
        """A word of the comment's `place`, its outlet and thread, is there whoever comments."""
        self._name, self._pseudonym = name, pseudonym
        self._bare, self._clue = _bare(name), clue_to(name)
        self._is_telling = not _SAYS_NOTHING.fullmatch(self._bare) and not any(
            _bare(word) == self._bare
            for text in place
            if self._clue in text.lower()
            for word in (text, *text.split("/"), *re.split("[/.=&]", text))
        )

    def hidden_in(self, value: Any) -> Any:
        """In a JSON value."""
        if isinstance(value, dict):
            return {key: self.hidden_in(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.hidden_in, value))
        if type(value) not in (str, int) or self._clue not in (text := str(value)).lower():
            return value
        if _LINK.fullmatch(text):
            return _PART_OF_A_LINK.sub(self._in_link, text)
        if self._is_telling and _bare(text) == self._bare:
            return self._pseudonym
        if self._is_telling and isinstance(value, str) and self._name in value:
            return re.sub(rf"(?<!\w){re.escape(self._name)}(?!\w)", self._pseudonym, value)
        return value

    def _in_link(self, part: re.Match[str]) -> str:
        link, (start, end) = part.string, part.span()
        is_name = _bare(unquote(part[0])) == self._bare != "" and (
            self._is_telling
            or _BEFORE_A_PERSON.search(link[max(start - 10, 0) : start])
            or _AFTER_A_PERSON.match(link, end)
        )
        return self._pseudonym if is_name else part[0]


def _bare(name: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", name).casefold())
