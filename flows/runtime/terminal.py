"""Progress on standard error: bars in a terminal, plain lines anywhere else."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("belowline")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 15


def inert(text: str) -> str:
    """Control characters spelled out, so that a comment cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # While a bar is shown, sys.stderr is a stand-in that prints above it.
        print(inert(record.getMessage()), file=sys.stderr, flush=True)


_LINES = _Lines()


def show_messages() -> None:
    log.setLevel(logging.INFO)
    log.addHandler(_LINES)
    log.propagate = False


@contextmanager
def bar(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work that is done."""
    if not sys.stderr.isatty():
        yield _occasional_lines(inert(doing), total)
        return
    from rich import progress
    from rich.console import Console

    amount = "{task.percentage:.0f}%" if total else "{task.fields[done]}"
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(amount),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(inert(doing), total=total, done="")

        def advance(done: int) -> None:
            display.update(task, advance=done, done=f"{display.tasks[0].completed + done:,.0f}")

        yield advance


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    with bar(doing):
        yield


def _occasional_lines(doing: str, total: int | None) -> Callable[[int], None]:
    done, last_line = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("  %s: %s", doing, f"{done / total:.0%}" if total else f"{done:,}")

    return advance
