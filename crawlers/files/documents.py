"""A JSON document of any size, in parts: the items of its arrays, and the values around them.

The standard parser reads each part. Unlike the streaming ones it takes NaN and lone surrogates,
which Python's own exports are full of.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from crawlers.files import opening
from crawlers.files.opening import CHUNK_BYTES, DAMAGE, DataFile
from crawlers.records.sources import Source
from db.errors import BelowlineError

_DEEPEST_WRAPPER = 5
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
# A value that ends this near the end of the text so far may be a number that goes on.
_LOOKAHEAD = 32
_decode = json.JSONDecoder(strict=False).raw_decode


class Part(NamedTuple):
    document: int  # A file may hold one after another.
    path: tuple[str, ...]
    value: Any
    is_item: bool


def parts(file: DataFile, source: Source) -> Iterator[Part]:
    with file.open() as data:
        text = _Text(data, source.encoding or json.detect_encoding(file.head))
        for document in count():
            if not text.next_sign():
                return
            yield from _parts(text, document, ())


def _parts(text: "_Text", document: int, path: tuple[str, ...]) -> Iterator[Part]:
    if text.takes("["):
        while not text.takes("]"):
            yield Part(document, path, text.value(), True)
    elif len(path) < _DEEPEST_WRAPPER and text.takes("{"):
        while not text.takes("}"):
            yield from _parts(text, document, (*path, str(text.value())))
    else:
        yield Part(document, path, text.value(), False)


class _Text:
    """A window on the file that is just wide enough for the next value."""

    def __init__(self, data: io.BufferedReader, encoding: str) -> None:
        self._data = data
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._text, self._at, self._line = "", 0, 1
        self._damage: Exception | None = None

    def next_sign(self) -> str:
        """Empty at the file's end."""
        while True:
            self._at = _BETWEEN_VALUES.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._widen():
                break
        if self._at == len(self._text) and self._damage:
            raise self._damage
        return self._text[self._at : self._at + 1]

    def takes(self, sign: str) -> bool:
        if is_next := self.next_sign() == sign:
            self._at += 1
        return is_next

    def value(self) -> Any:
        self.next_sign()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if is_open and self._widen():
                    continue
                what = "is cut off or damaged" if is_open else "is not valid"
                raise self._damage or self._error(what, min(error.pos, len(self._text))) from None
            except (ValueError, RecursionError):
                raise self._error("is nested too deeply, or has too long a number") from None
            if not (self._is_near_end(end) and self._widen()):
                self._at = end
                return value

    def _is_near_end(self, position: int) -> bool:
        return len(self._text) - position < _LOOKAHEAD

    def _widen(self) -> bool:
        """Doubles what is unread, so that a long value takes few attempts. False at the end."""
        unread = len(self._text) - self._at
        if unread > opening.MAX_VALUE_CHARACTERS:
            raise self._error(f"has a value of over {opening.MAX_VALUE_CHARACTERS:,} characters")
        more, size = [], 0
        try:
            while size <= unread and not self._damage and (chunk := self._data.read1(CHUNK_BYTES)):
                more.append(self._decoder.decode(chunk))
                size += len(more[-1])
        except UnicodeError as error:
            self._damage = BelowlineError(f"The JSON is not UTF-8 ({error}). Set `encoding`.")
        except DAMAGE as error:  # The values before it come first.
            self._damage = error
        if size:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + "".join(more), 0
        return bool(size)

    def _error(self, what: str, position: int | None = None) -> BelowlineError:
        line = self._line + self._text.count("\n", 0, position or self._at)
        return BelowlineError(f"The JSON {what} in line {line:,}.")
