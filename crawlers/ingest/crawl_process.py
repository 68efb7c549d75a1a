"""Runs a crawl in a child process, since Twisted's reactor cannot be started twice.

The child gets the source and what earlier nights have visited. It answers in JSON lines: the
platform it has `found`, then `threads` with the `visits` that they complete, and last a `report`.
It never sees the database or the secret key.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from crawlers.records.sources import Source

Message = dict[str, Any]
Task = Literal["detect", "crawl", "recrawl"]

_PRIVATE = (
    "BELOWLINE_DATABASE",
    "BELOWLINE_SECRET",
    "BELOWLINE_WEBHOOK",
    "BELOWLINE_PREFECT",
    "PREFECT_",
)


class RunningCrawl(Protocol):
    """Here, or on another machine."""

    def __iter__(self) -> Iterator[Message]: ...
    def stop(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *error: Any) -> None: ...


StartCrawl = Callable[[Source, Path, Task, Sequence[object]], RunningCrawl]


class Crawl:
    """A user's own spider is looked for in `project_folder`."""

    def __init__(
        self, source: Source, project_folder: Path, task: Task, visits: Sequence[object] = ()
    ) -> None:
        self._order = {
            "source": source.model_dump(mode="json"),
            "project_folder": str(project_folder),
            "task": task,
            "visits": visits,
        }
        self._chatter = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "crawlers.engine.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._chatter,
            env={
                name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE)
            },
        )

    def __iter__(self) -> Iterator[Message]:
        """The last message is always a report."""
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(self._order).encode() + b"\n")
            self._child.stdin.flush()
        for line in self._child.stdout:
            if line.endswith(b"\n"):
                yield (message := json.loads(line))
                if "report" in message:
                    return
        self._chatter.seek(0)
        last_words = self._chatter.read().strip().rpartition("\n")[2] or "it was killed"
        yield {"report": {"problems": [f"The crawler stopped unexpectedly: {last_words}"]}}

    def stop(self) -> None:
        """Also ends a loop over the messages in another thread."""
        self._child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.stop()
        with self._chatter, suppress(BrokenPipeError):
            self._child.__exit__(None, None, None)


def trouble_in(report: Message) -> str | None:
    if not (problems := report["problems"]):
        return None
    others = len(problems) - 1
    more = f" (and {others:,} more problem{'s' * (others > 1)})" if others else ""
    return f"{problems[0]}{more}"
