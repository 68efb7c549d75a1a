"""JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from crawlers.columns import require_fields
from crawlers.files.lines import numbered_lines, open_bytes
from crawlers.rows import Record, Unreadable
from crawlers.sources import Source
from db.errors import BelowlineError

_LINES_TO_FIND_COLUMNS = 1000
_STARTS_ONE_DOCUMENT = re.compile(r"\s*(?:\[\s*\{|[\[{]\s*$)")


def read(path: Path, source: Source, after_line: int) -> Iterator[Record]:
    with open_bytes(path) as file:
        encoding = source.encoding or json.detect_encoding(file.read(4))

    def lines(after: int) -> Iterator[tuple[int, str]]:
        numbered = numbered_lines(path, encoding, "surrogateescape", after)
        return (pair for pair in numbered if not pair[1].isspace())

    head = list(islice(lines(0), _LINES_TO_FIND_COLUMNS))
    parsed = [row for _, line in head if isinstance(row := _parse(line), dict)]
    if head and _STARTS_ONE_DOCUMENT.match(head[0][1]):
        raise BelowlineError(
            f"{path.name} is one JSON document, not one comment a line. "
            "Convert it, for instance with: jq -c '.[]' FILE.json > FILE.jsonl"
        )
    if parsed:
        require_fields(list(dict.fromkeys(chain.from_iterable(parsed))), source.columns)
    for number, line in lines(after_line):
        yield number, _parse(line)


def _parse(line: str) -> dict[str, Any] | Unreadable:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        # The standard parser is slower, but takes NaN, raw control characters and lone surrogates.
        try:
            line.encode()
            value = json.loads(line.rstrip().removesuffix(","), strict=False)
        except UnicodeEncodeError:
            return Unreadable("the line is not UTF-8; if the whole file is not, set `encoding`")
        except json.JSONDecodeError as error:
            return Unreadable(f"the line is not valid JSON (at character {error.pos + 1})")
        except (ValueError, RecursionError):
            return Unreadable("the line's JSON is nested too deeply, or has too long a number")
    return value if isinstance(value, dict) else Unreadable("the line is not a JSON object")
