"""The items that a `CommentSpider` yields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from xxhash import xxh3_64_hexdigest

# A comment has the fields of a file's row. `skipped` gives a reason to count it and leave it out.
Comment = dict[str, Any]

# This begins an id that the page did not give.
GENERATED_ID = "~"


@dataclass
class ThreadItem:
    """The comments that one page shows of one thread. An item for each would be much slower."""

    id: str | None
    comments: list[Comment] = field(default_factory=list)
    title: str | None = None
    author: str | None = None
    url: str | None = None
    # The site says that the whole thread has this many comments.
    announced: int | None = None
    # The paginator sets this once it has sent all of the thread's comments.
    is_complete: bool = False

    def fields(self) -> Comment:
        """Returns the fields that all of its comments share."""
        if self.id is None:
            return {}
        return {f"thread_{name}": getattr(self, name) for name in ("id", "title", "author", "url")}


@dataclass
class Incomplete:
    """Says that this visit may miss comments, so that none counts as deleted."""


@dataclass
class Checkpoint:
    """Carries a JSON value that becomes `Visit.checkpoint` once the visit has read its last page.

    Only a visit's first checkpoint counts.
    """

    value: Any


def with_ids(comments: list[Comment], parents: Sequence[int | None]) -> list[Comment]:
    """Fills in missing ids from the texts, and missing parent ids from the parents' positions."""
    repeats: Counter[str] = Counter()
    for comment in comments:
        if comment.get("comment_id") in (None, ""):
            digest = xxh3_64_hexdigest(ascii(comment["text"]).encode())
            repeats[digest] += 1
            comment["comment_id"] = f"{GENERATED_ID}{digest}-{repeats[digest]}"
    for comment, parent in zip(comments, parents, strict=True):
        if comment.get("parent_id") is None:
            comment["parent_id"] = None if parent is None else comments[parent]["comment_id"]
    return comments
