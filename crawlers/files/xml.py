"""Streams the elements of an XML file. Entities are refused, and nothing outside it is read."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crawlers.files import opening
from crawlers.files.opening import CHUNK_BYTES
from db.errors import BelowlineError

# XML forbids control characters, but exports pass on whatever a commenter pasted.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_ESCAPED_CONTROL = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[\da-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.I
)
_LONGEST_ESCAPE = 10

Element = Any  # The type is lxml's, which is imported only when there is XML to read.


def elements(data: io.BufferedIOBase, *names: str) -> Iterator[Element]:
    """Yields the elements with these names, in any namespace. Each is emptied after its turn."""
    from lxml import etree

    parser: Any = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    bytes_since_element, is_first = 0, True
    for chunk in _chunks(data):
        syntax_error = None
        try:
            parser.feed(chunk) if chunk else parser.close()
        except etree.XMLSyntaxError as error:
            syntax_error = error
        bytes_since_element += len(chunk)
        for _, element in parser.read_events():
            if is_first and element.getroottree().docinfo.internalDTD is not None:
                raise BelowlineError(
                    "The XML has a DOCTYPE, which can define entities. No export has one."
                )
            bytes_since_element, is_first = 0, False
            yield element
            element.clear(keep_tail=True)
            if (previous := element.getprevious()) is not None and previous.tag == element.tag:
                element.getparent().remove(previous)
        if syntax_error:
            raise BelowlineError(
                f"The XML is {'damaged' if chunk else 'cut off'}: {syntax_error.msg}."
            )
        if bytes_since_element > opening.MAX_VALUE_CHARACTERS:
            raise BelowlineError(f"An element has over {opening.MAX_VALUE_CHARACTERS:,} bytes.")


def _chunks(data: io.BufferedIOBase) -> Iterator[bytes]:
    """Yields the data without control characters, and then one empty chunk."""
    held, is_utf16 = b"", None
    while more := data.read1(CHUNK_BYTES):
        if is_utf16 is None:  # In UTF-16, any byte may be part of a letter.
            more, is_utf16 = more.lstrip(), b"\0" in more[:4]
        chunk, held = held + more, b""
        # An escape that the chunk's end has split waits for its other half.
        if (split := chunk.rfind(b"&", -_LONGEST_ESCAPE)) > chunk.rfind(b";", -_LONGEST_ESCAPE):
            chunk, held = chunk[:split], chunk[split:]
        if not is_utf16:
            chunk = _ESCAPED_CONTROL.sub(b"", chunk.translate(None, _CONTROLS))
        yield from filter(None, [chunk])
    yield from filter(None, [held])
    yield b""


def name_of(element: Element) -> str:
    return _without_namespace(element.tag)


@lru_cache(1000)
def _without_namespace(tag: str) -> str:
    return tag.rpartition("}")[2]


def child_texts(element: Element) -> dict[str, str]:
    """Maps the children's names, without namespace, to their texts."""
    return {_without_namespace(child.tag): (child.text or "").strip() for child in element}
