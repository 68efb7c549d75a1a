"""Runs a crawl in a child process, since Twisted's reactor cannot be started twice.

The child gets the source on its standard input and answers in JSON lines: a list of comments for
each page, then a report. It never sees the database or the secret key.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Generator
from itertools import count

from crawlers.rows import Record
from crawlers.sources import Source
from db.errors import BelowlineError


class IncompleteCrawlError(BelowlineError):
    """Some pages are missing. What the others held has been delivered."""


def crawl(source: Source) -> Generator[Record]:
    positions = count(1)
    report = None
    with (
        tempfile.TemporaryFile("w+") as chatter,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "crawlers.web.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=chatter,
            text=True,
        ) as child,
    ):
        assert child.stdin and child.stdout
        print(source.model_dump_json(), file=child.stdin, flush=True)
        for message in map(json.loads, child.stdout):
            if isinstance(message, list):
                yield from ((next(positions), comment) for comment in message)
            else:
                report = message
        if report is None:
            chatter.seek(0)
            last_words = chatter.read().strip().rpartition("\n")[2]
            raise BelowlineError(f"The crawler stopped unexpectedly: {last_words or 'killed'}")
    if problems := report["problems"]:
        others = len(problems) - 1
        more = f" (and {others:,} more problem{'s' * (others > 1)})" if others else ""
        raise IncompleteCrawlError(f"{problems[0]}{more}")
