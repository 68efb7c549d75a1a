"""Every command that only reads, every view and every function, on projects that exist.

A view's time is that of `SELECT *` within Postgres. A command's includes the start of Postgres.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from db.connection import connect, execute
from db.schema.views import VIEWS
from flows.project.folder import Project

_SAMPLE = """SELECT id, thread_id, text, (SELECT min(name) FROM classifiers WHERE model_id > 0),
                    (SELECT words[:3] FROM topics ORDER BY comments DESC LIMIT 1)
             FROM comments WHERE length(text) BETWEEN 100 AND 200 LIMIT 1"""


def measure(folder: Path, scratch: Path) -> Iterator[tuple[str, float]]:
    with Project(folder).database() as url, connect(url, schema=None) as connection:
        comment, thread, text, classifier, words = execute(connection, _SAMPLE).one()
        for name, source in {
            **{view.name: view.name for view in VIEWS},
            "similar_comments": f"similar_comments({comment}, 10)",
            "similar_threads": f"similar_threads({thread or 0}, 10)",
            "similar_words": "similar_words(%(word)s, 10)",
        }.items():
            query = f"EXPLAIN (ANALYZE, TIMING false, FORMAT json) SELECT * FROM {source}"
            [plan] = execute(connection, query, word=words[0]).scalar_one()
            yield name, plan["Execution Time"] / 1000
    (file := scratch / "few.jsonl").write_text(f"{json.dumps({'text': text})}\n" * 100)
    commands: dict[str, list[str | Path]] = {
        "status": [],
        "topics": [],
        "snapshot": [],
        "sql": ["SELECT * FROM comments"],
        "similar": words[:1],
        "analogy": words,
        "search": [" ".join(words)],
        "search, a question": [f"what about {words[0]} and {words[1]}?"],
        "preview": [file],
        "predict": [classifier, file],
        "explain": [classifier, text],
        "explain, many": [classifier],
        "report": [scratch / "report.html"],
    }
    for name, arguments in commands.items():
        command = name.partition(",")[0]
        yield f"belowline {name}", harness.belowline(folder, command, *arguments).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    folders = parser.parse_args().projects
    with harness.scratch() as scratch:
        found = [dict(measure(folder.resolve(), scratch)) for folder in folders]
    slowest_first = sorted(found[-1], key=found[-1].__getitem__, reverse=True)
    rows = [(name, *(times[name] for times in found)) for name in slowest_first]
    harness.report("Seconds", ["", *(folder.name for folder in folders)], *rows)


if __name__ == "__main__":
    main()
