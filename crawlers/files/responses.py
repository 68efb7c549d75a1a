"""A review's row may hold the hotel's response, which is a reply by the thread's author."""

from collections.abc import Iterator, Mapping
from typing import Any

from xxhash import xxh3_64_hexdigest

from crawlers.columns import find_fields
from crawlers.files.nesting import THREAD_FIELDS
from crawlers.files.scratch import Scratch, key_of
from crawlers.files.values import MISSING, as_text, exact_id
from crawlers.rows import MADE_ID, Record

_CONTENT = ("outlet", "thread_id", "thread_url", "thread_title", "title", "text", "pros", "cons")


def with_responses(
    records: Iterator[Record], outlet: str, chosen: Mapping[str, str]
) -> Iterator[Record]:
    """Unanswered reviews are given their ids too, so that a later response changes none."""
    occurrences = Scratch()
    for position, record in records:
        if not isinstance(record, dict):
            yield position, record
            continue
        columns = find_fields(record, chosen)
        texts = {field: as_text(record[column]) for field, column in columns.items()}
        found = {field: text for field, text in texts.items() if text not in MISSING}
        added = {}
        if "comment_id" not in found:
            added["comment_id"] = _made_id(found, occurrences)
        review_id = exact_id((found | added)["comment_id"])
        hotel = found.get("thread_title") or found.get("thread_id") or found.get("thread_url")
        if not hotel:  # Only within a thread can a reply be its author's.
            added["thread_id"] = review_id
        if "thread_author" not in found:
            added["thread_author"] = hotel or found.get("outlet", outlet)
        yield position, record | _named(added, columns, chosen)

        if "response" in found and not isinstance(record[columns["response"]], dict | list | bool):
            found |= added
            response = {field: found.get(field) for field in (*THREAD_FIELDS, "split")} | {
                "comment_id": f"{review_id}-response",
                "parent_id": review_id,
                "author": found["thread_author"],
                "created_at": found.get("response_date"),
                "text": found["response"],
            }
            yield position, _named(response, {}, chosen)


def _made_id(found: dict[str, str], occurrences: Scratch) -> str:
    """Not from the author, whose name could be guessed from it."""
    content = "\0".join(found.get(field, "") for field in _CONTENT).encode()
    return f"{MADE_ID}{xxh3_64_hexdigest(content)}-{occurrences.count(key_of(content))}"


def _named(
    fields: Mapping[str, Any], columns: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, Any]:
    """Under the column names by which these fields are looked for."""
    return {columns.get(f) or chosen.get(f, f): value for f, value in fields.items()}
