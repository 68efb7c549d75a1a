"""Whole nights through the command line, against the notebook recipe."""

import gzip
import json
import sys
from pathlib import Path

from sqlalchemy import Connection

from benchmarks import harness, quality, searching
from db.connection import connect, execute, mapping
from flows.project.folder import Project


def one_percent_more(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Every hundredth comment with its words in reverse, so that it is no duplicate."""
    return [
        row
        | {"comment_id": f"new {row['comment_id']}", "text": " ".join(row["text"].split()[::-1])}
        for row in rows[::100]
    ]


def compare_accuracy(connection: Connection, recipe_file: Path) -> None:
    theirs = json.loads(recipe_file.read_text())
    test = execute(
        connection,
        """SELECT external_id, c.outlet FROM held_out_comments h JOIN comments c USING (id)
           WHERE h.split = 'test'""",
    ).all()
    ours = mapping(
        connection,
        """SELECT member, value FROM public.metrics
           WHERE is_current AND subject = 'outlet' AND split = 'test'
             AND name = 'balanced_accuracy'""",
    )
    recipe = quality.balanced_accuracy(
        [outlet for _, outlet in test], [theirs[key] for key, _ in test]
    )
    harness.report(
        f"Outlet of {len(test):,} test comments",
        ["", "balanced accuracy"],
        ("recipe", recipe),
        ("belowline, vectors alone", ours["doc2vec"]),
        ("belowline", ours[None]),
    )


def main() -> None:
    original = harness.data_file(__doc__)
    with harness.scratch() as folder:
        project, file = Project(folder), folder / original.name
        file.write_bytes(original.read_bytes())
        with project.database():  # Postgres is fetched once for all projects, so that is not timed.
            pass
        recipe = harness.cost_of(
            [sys.executable, "-m", "benchmarks.recipe", file, folder], Path(__file__).parents[1]
        )
        recipe = recipe._replace(gigabytes=None)  # Its forks share pages, which a sum counts twice.
        nights = {"first night": harness.belowline(folder, "run", file)}
        with project.database() as url, connect(url) as connection:
            compare_accuracy(connection, folder / "predictions.json")
            searching.compare_word_vectors(connection, folder / "words.bin")
            searching.time_lookups(connection)
            stages = mapping(
                connection, "SELECT stage, seconds FROM run_stages ORDER BY started_at"
            )

        nights["nothing new"] = harness.belowline(folder, "run")
        with gzip.open(file, "at") as grown:
            grown.writelines(
                f"{json.dumps(row)}\n" for row in one_percent_more(harness.read_rows(original))
            )
        nights["1% new"] = harness.belowline(folder, "run")

    harness.report(
        "Time and memory",
        ["", "seconds", "times as fast", "peak GB"],
        *(
            (name, round(seconds, 1), recipe.seconds / seconds, size)
            for name, (seconds, size) in ({"recipe": recipe} | nights).items()
        ),
        *(
            (f"first night's {stage}", round(seconds, 1), recipe.seconds / seconds, None)
            for stage, seconds in stages.items()
        ),
    )


if __name__ == "__main__":
    main()
