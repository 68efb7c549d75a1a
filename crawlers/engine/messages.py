"""What a crawl's child process tells its parent, as lines of JSON.

A crawl sends `SpiderChosen`, then any number of `CommentBatch`, and last a `CrawlReport`. The child
parses untrusted pages, so nothing that it sends is a pickle.
"""

import json
from dataclasses import dataclass, field
from typing import Literal

from crawlers.engine.frontier import Visit
from crawlers.engine.items import ThreadItem

# "detect" only chooses the spider, and "recrawl" visits every known page again.
CrawlMode = Literal["detect", "crawl", "recrawl"]


@dataclass
class SpiderChosen:
    title: str
    is_exact: bool


@dataclass
class CommentBatch:
    """Holds comments, and the progress that has to be committed with them."""

    threads: list[ThreadItem]
    visits: list[Visit] = field(default_factory=list)


@dataclass
class CrawlReport:
    problems: list[str] = field(default_factory=list)
    # This names the cap or quota that ended the crawl.
    cap: str | None = None
    # The user is told this if no comment came.
    advice: str | None = None
    requests: int = 0

    def trouble(self, has_rows: bool) -> str | None:
        """Returns the one line that says what went wrong, if anything did."""
        if not self.problems:
            return None if has_rows else self.advice
        others = len(self.problems) - 1
        more = f" (and {others:,} more problem{'s' * (others > 1)})" if others else ""
        return f"{self.problems[0]}{more}"


Message = SpiderChosen | CommentBatch | CrawlReport

_TYPES: dict[str, type[Message]] = {
    kind.__name__: kind for kind in (SpiderChosen, CommentBatch, CrawlReport)
}


def encode(message: Message) -> str:
    fields = vars(message)
    if isinstance(message, CommentBatch):
        fields = {name: list(map(vars, entries)) for name, entries in fields.items()}
    return json.dumps([type(message).__name__, fields], default=str)


def decode(line: str | bytes) -> Message:
    name, fields = json.loads(line)
    if _TYPES[name] is CommentBatch:
        threads = [ThreadItem(**thread) for thread in fields["threads"]]
        return CommentBatch(threads, [Visit(**visit) for visit in fields["visits"]])
    return _TYPES[name](**fields)
