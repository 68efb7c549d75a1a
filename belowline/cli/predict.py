"""`belowline predict`."""

from itertools import chain
from typing import Any

from belowline.cli.output import print_rows
from belowline.cli.sources import resolve
from belowline.services.predict import COLUMNS, predict_file
from db.errors import BelowlineError
from flows.project.folder import Project


def predict(classifier: str, file: str, given: dict[str, Any], output: str) -> None:
    project = Project.current()
    _, source = resolve(project, file, given)
    if source.url:
        raise BelowlineError(
            f"{file} is a site. Save `belowline preview --format jsonl` of it first."
        )
    rows = predict_file(project, classifier, source)
    if (first := next(rows, None)) is None:
        raise BelowlineError(f"{file} holds no comments.")
    print_rows(COLUMNS, chain([first], rows), output)
