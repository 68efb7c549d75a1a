"""Small exports that count their comments from 1, and a quick way to store them."""

import csv

from db.queries import progress, raw, runs, sources
from flows.clean.batch import clean_rows
from flows.clean.storing import store_clean
from flows.project.folder import Project

SIGNED, BARE = ("id", "author", "date", "text"), ("id", "text")


def month(name, ids=range(1, 31), day="2024-01-05"):
    return [
        {
            "id": n,
            "author": f"{name} {n}",
            "date": f"{day} 10:{n:02}:07",
            "text": f"{name} says {n}",
        }
        for n in ids
    ]


def save(path, rows, columns=SIGNED):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def collect_quickly(connection):
    """Collects and cleans valid files, without the start-up of Prefect and Great Expectations."""
    from flows.collect.flow import _read_file
    from flows.collect.source_run import SourceRun
    from flows.runtime.run import Run

    project = Project.current()
    pseudonyms = project.pseudonyms(connection, keep_names=False)
    run_id = runs.begin(connection, "collect", None)
    run = Run(run_id, project, project.settings(), pseudonyms, "", connection)
    for name in run.settings.sources:
        _read_file(SourceRun(run, name))
    for read in runs.sources(connection, run_id):
        assert read.status == "succeeded", read.message
        sources.save(connection, read.id, is_checked=True)
    progress.advance(connection, "validate", raw.last_revision(connection))
    for span in raw.to_clean(connection, 1000).spans:
        store_clean(connection, clean_rows(connection, span, pseudonyms.of))
        progress.advance(connection, "clean", span.until)
    connection.commit()
