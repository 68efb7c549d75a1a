"""A first night and a later one on generated comments, at two sizes ten times apart.

Each comment is half of one real comment and half of another, with some words respelled, so that
texts do not repeat and the vocabulary keeps growing. Threads and dates are those of the file.
"""

import argparse
import random
import re
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import orjson

from benchmarks import harness
from db.connection import connect, execute, mapping
from flows.project.folder import Project

NEW_COMMENTS = 5000
_COOKBOOK = Path(__file__).parents[1] / "docs/cookbook.md"


def generated(rows: list[dict[str, Any]], first_copy: int) -> Iterator[bytes]:
    rng = random.Random(0)
    for copy in count(first_copy):
        for number, row in enumerate(rows):
            own, other = row["text"].split(), rows[number - 1 - copy]["text"].split()
            words = own[: len(own) // 2 + 1] + other[len(other) // 2 :]
            place = rng.randrange(len(words) * 3)
            if place < len(words) and len(words[place]) > 5:
                words[place] += "abcdefghijklmnopqrstuvwxyz"[copy % 26]
            made = {"thread_id": f"{row['thread_id']} {copy}", "text": " ".join(words)}
            yield orjson.dumps(row | made, option=orjson.OPT_APPEND_NEWLINE)


def measure(rows: list[dict[str, Any]], size: int, folder: Path) -> dict[str, float]:
    found: dict[str, float] = {}
    nights = {"first night": (0, size), "later night": (100, NEW_COMMENTS)}
    for name, (first_copy, length) in nights.items():
        with (folder / f"{name}.jsonl").open("wb") as file:
            file.writelines(islice(generated(rows, first_copy), length))
        seconds, gigabytes = harness.belowline(folder, "run", file.name)
        found |= {f"{name}, seconds": seconds, f"{name}, peak GB": gigabytes or 0}
        with Project(folder).connection() as connection:
            stages = """SELECT %(name)s || ': ' || stage, seconds FROM run_stages
                        WHERE run_id = (SELECT max(id) FROM runs) ORDER BY started_at"""
            found |= mapping(connection, stages, name=name)
        print(size, found, flush=True)
    with Project(folder).database() as url, connect(url, schema=None) as connection:
        for number, query in enumerate(
            re.findall(r"(?s)```sql\n(.*?)```", _COOKBOOK.read_text()), 1
        ):
            query = query.replace("'abuse'", "'author_reply'").replace("'abusive'", "'author'")
            query = query.replace("'parking'", "'tuition'").replace("%", "%%")
            found[f"cookbook {number}"] = harness.timed(partial(execute, connection, query))[1]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path, help="for the two projects, which take about 30 GB")
    parser.add_argument("--size", type=int, default=5_000_000)
    arguments = parser.parse_args()
    rows, results = [row for row in harness.read_rows(arguments.file) if row["text"].split()], []
    for size in (sizes := [arguments.size // 10, arguments.size]):
        (folder := arguments.folder.resolve() / str(size)).mkdir(parents=True)
        results.append(measure(rows, size, folder))
    small, large = results
    table = [(name, small[name], large[name], large[name] / small[name]) for name in small]
    harness.report("Generated comments", ["", *(f"{size:,}" for size in sizes), "ratio"], *table)


if __name__ == "__main__":
    main()
