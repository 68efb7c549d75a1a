"""Reads the Comments.xml of a Stack Exchange data dump."""

import re
from collections.abc import Iterator

from crawlers.files.opening import DataFile
from crawlers.files.xml import elements
from crawlers.records.rows import Record
from crawlers.records.sources import Source

SUFFIXES = (".xml",)
NUMBERS_USERS = True
_ROOT = re.compile(r"<comments[^>]*>\s*(?:<!--.*?-->\s*)?<row\s", re.S)


def recognise(file: DataFile, source: Source) -> str | None:
    is_dump = file.head_text[:1] == "<" and _ROOT.search(file.head_text)
    return "a Stack Exchange dump" if is_dump else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    with file.open() as data:
        for position, row in enumerate(elements(data, "row"), 1):
            date = row.get("CreationDate")
            comment = {
                "thread_id": row.get("PostId"),
                "comment_id": row.get("Id"),
                # A user who has left keeps only a name.
                "author": row.get("UserId") or row.get("UserDisplayName"),
                "created_at": date and f"{date.removesuffix('Z')}Z",
                "text": row.get("Text"),
                "score": row.get("Score"),
                "license": row.get("ContentLicense"),
            }
            yield position, comment
