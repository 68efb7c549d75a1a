"""Shows messages and progress: as bars in a terminal, and as lines anywhere else."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import copy_context

log = logging.getLogger("belowline")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
SECONDS_BETWEEN_LINES = 15
# A message with this as its `extra` goes to Prefect's log, and not to the terminal.
UI_ONLY = {"is_ui_only": True}


def inert(text: str) -> str:
    """Spells out control characters, so that a comment cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not (record.exc_info or getattr(record, "is_ui_only", False)):
            # While a bar is shown, sys.stderr is a stand-in that prints above it.
            print(inert(record.getMessage()), file=sys.stderr, flush=True)


_LINES = _Lines()


def show_messages() -> None:
    log.setLevel(logging.INFO)
    log.addHandler(_LINES)
    log.propagate = False


@contextmanager
def bar(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows progress, and yields a function to call with each amount of work that is done."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    is_terminal = sys.stderr.isatty()
    columns = TextColumn("{task.description}", markup=False), BarColumn()
    display = Progress(
        *columns,
        TextColumn("{task.fields[amount]}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task_id, is_over = display.add_task(inert(doing), total=total, amount=""), threading.Event()
    [task] = display.tasks

    def advance(amount: int) -> None:
        done = task.completed + amount
        shown = f"{done / total:.0%}" if total else f"{done:,.0f}"
        display.update(task_id, advance=amount, amount=shown)

    def log_progress() -> None:
        while not is_over.wait(SECONDS_BETWEEN_LINES):
            amount = task.fields["amount"] or f"{task.elapsed:,.0f} s so far"
            log.info("  %s: %s", doing, amount, extra=UI_ONLY if is_terminal else None)

    # The context tells Prefect whose log a line belongs to.
    threading.Thread(target=copy_context().run, args=[log_progress], daemon=True).start()
    try:
        with display if is_terminal else nullcontext():
            yield advance
    finally:
        is_over.set()
