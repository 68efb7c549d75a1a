"""Loading files with today's code and with an earlier checkout, turn by turn."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import psycopg

from benchmarks import files, harness
from flows.project.folder import Project

ROWS, TURNS = 100_000, 3
FORMATS = ("comments.csv", "without_ids.csv", "reddit.jsonl", "comments.xlsx", "Comments.xml")
STEPS = ("into empty tables", "the same again", "as many others")


def seconds_of_steps(checkout: Path, python: Path, paths: list[Path], server: str) -> list[float]:
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute("DROP DATABASE IF EXISTS timed WITH (FORCE)")
        admin.execute("CREATE DATABASE timed")
        admin.execute("CHECKPOINT")
    variables = {"BELOWLINE_DATABASE_URL": f"{server.rpartition('/')[0]}/timed"}
    variables["BELOWLINE_HOME"] = str(paths[0].parent)

    def run(*command: str | Path) -> None:
        environment = os.environ | variables
        subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)

    run(python.with_name("belowline"), "sql", "SELECT")
    seconds = []
    for path in paths:
        run(python, "-m", "benchmarks.files", "--measure", "belowline", path)
        seconds.append(float(path.with_name("seconds").read_text()))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="comments with outlets and threads, as .jsonl.gz")
    parser.add_argument("checkout", type=Path, help="the earlier one, after `uv sync`")
    parser.add_argument("formats", nargs="*", default=FORMATS)
    arguments = parser.parse_args()
    rows = files.with_all_columns(harness.read_rows(arguments.file)[: 2 * ROWS])
    earlier = arguments.checkout.resolve()
    ways = {Path(__file__).parents[1]: Path(sys.executable), earlier: earlier / ".venv/bin/python"}
    results = []
    with harness.scratch() as folder, Project(folder).database() as server:
        (folder / "others").mkdir()
        for name in arguments.formats:
            first, others = folder / name, folder / "others" / name
            files.FILES[name][0](rows[: len(rows) // 2], first)
            files.FILES[name][0](rows[len(rows) // 2 :], others)
            turns = [
                [seconds_of_steps(*way, [first, first, others], server) for way in ways.items()]
                for _ in range(TURNS)
            ]
            ratios = (median(now[n] / then[n] for now, then in turns) for n in range(len(STEPS)))
            results.append((name, median(now[0] for now, _ in turns), *ratios))
    title = f"Today's time over the earlier checkout's, for {len(rows) // 2:,} rows"
    harness.report(title, ["file", "seconds", *STEPS], *results)


if __name__ == "__main__":
    main()
