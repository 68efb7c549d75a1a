"""Reads a JSON document of any size piece by piece: the items of its arrays, and the other values.

The standard parser reads each piece. Exports written by Python hold NaN and half emoji, which no
streaming parser consume: ijson refuses the first and garbles the second, and json-stream refuses
the second. With its input repaired, json-stream makes reading a file 2.7 to 5.7 times as slow.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from crawlers.files import opening
from crawlers.files.opening import CHUNK_BYTES, READ_ERRORS, DataFile
from crawlers.records.sources import Source
from db.errors import BelowlineError

_DEEPEST_WRAPPER = 5
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
# A value that ends this near the end of the text so far may be a number that goes on.
_LOOKAHEAD = 32
_OPEN_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+\\?\Z', re.S)
_decode = json.JSONDecoder(strict=False).raw_decode

KeyPath = tuple[str, ...]


class JsonValue(NamedTuple):
    document: int  # A file may hold one after another.
    path: KeyPath
    value: Any
    is_item: bool


def json_values(file: DataFile, source: Source) -> Iterator[JsonValue]:
    with file.open() as data:
        text = _Window(data, source.encoding or json.detect_encoding(file.head))
        for document in count():
            if not text.next_character():
                return
            yield from _walk(text, document, ())


def _walk(text: "_Window", document: int, path: KeyPath) -> Iterator[JsonValue]:
    if text.consume("["):
        while not text.consume("]"):
            yield JsonValue(document, path, text.value(), True)
    elif len(path) < _DEEPEST_WRAPPER and text.consume("{"):
        while not text.consume("}"):
            yield from _walk(text, document, (*path, str(text.value())))
    else:
        yield JsonValue(document, path, text.value(), False)


class _Window:
    """Holds a part of the file that is just wide enough for the next value."""

    def __init__(self, data: io.BufferedReader, encoding: str) -> None:
        self._data = data
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._text, self._at, self._line = "", 0, 1
        self._read_error: Exception | None = None

    def next_character(self) -> str:
        """Skips commas, colons and white space. Returns "" at the file's end."""
        while True:
            self._at = _BETWEEN_VALUES.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._widen():
                break
        if self._at == len(self._text) and self._read_error:
            raise self._read_error
        return self._text[self._at : self._at + 1]

    def consume(self, character: str) -> bool:
        if is_next := self.next_character() == character:
            self._at += 1
        return is_next

    def value(self) -> Any:
        self.next_character()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # The parser points to the beginning of a string that does not end.
                is_open = self._is_near_end(error.pos) or _OPEN_STRING.match(self._text, error.pos)
                if is_open and self._widen():
                    continue
                what = "is cut off or damaged" if is_open else "is not valid"
                raise self._read_error or self._error(
                    what, min(error.pos, len(self._text))
                ) from None
            except (ValueError, RecursionError):
                raise self._error("is nested too deeply, or has too long a number") from None
            if not (self._is_near_end(end) and self._widen()):
                self._at = end
                return value

    def _is_near_end(self, position: int) -> bool:
        return len(self._text) - position < _LOOKAHEAD

    def _widen(self) -> bool:
        """Doubles the unread text, so that a long value takes few attempts, if there is more."""
        unread = len(self._text) - self._at
        if unread > opening.MAX_VALUE_CHARACTERS:
            raise self._error(f"has a value of over {opening.MAX_VALUE_CHARACTERS:,} characters")
        more, size = [], 0
        try:
            while (
                size <= unread and not self._read_error and (chunk := self._data.read1(CHUNK_BYTES))
            ):
                more.append(self._decoder.decode(chunk))
                size += len(more[-1])
        except UnicodeError as error:
            self._read_error = BelowlineError(f"The JSON is not UTF-8 ({error}). Set `encoding`.")
        except READ_ERRORS as error:  # It is raised after the values that come before it.
            self._read_error = error
        if size:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + "".join(more), 0
        return bool(size)

    def _error(self, what: str, position: int | None = None) -> BelowlineError:
        line = self._line + self._text.count("\n", 0, position or self._at)
        return BelowlineError(f"The JSON {what} in line {line:,}.")
