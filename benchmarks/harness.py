"""What the comparisons share: data, timing, memory, a scratch project and the result table."""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from belowline.cli.output import print_table

Result = TypeVar("Result")


class Cost(NamedTuple):
    seconds: float
    gigabytes: float | None


def data_file(about: str | None) -> Path:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("file", type=Path, help="comments with outlets and threads, as .jsonl.gz")
    path: Path = parser.parse_args().file
    return path.resolve()


def read_rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path) as lines:
        return list(map(json.loads, lines))


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def cost_of(command: Sequence[str | Path], folder: Path) -> Cost:
    """Memory is the highest sum over the command and all its children, Postgres aside."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(p.memory_info().rss for p in family if p.name() != "postgres"))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.25):
                raise SystemExit(f"{command[:3]} failed")
            return Cost(time.perf_counter() - start, peak / 1e9)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="belowline-benchmark-") as folder:
        yield Path(folder)


def belowline(folder: Path, *arguments: str | Path) -> Cost:
    return cost_of([Path(sys.executable).with_name("belowline"), *arguments], folder)


def report(title: str, columns: list[str], *rows: Sequence[Any]) -> None:
    rounded = [[round(v, 3) if isinstance(v, float) else v for v in row] for row in rows]
    print_table(columns, rounded, title)
