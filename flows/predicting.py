"""Scores a file's comments with a stored classifier. Nothing is stored."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from analysis.text.cleaning import clean_text
from analysis.text.privacy import Pseudonymise
from crawlers.files.reading import read_rows
from crawlers.rows import Row
from crawlers.sources import Source
from db.connection import connect
from db.errors import BelowlineError
from db.queries import models, overview, runs
from db.queries.predictions import Prediction
from db.validation import MAX_TEXT_CHARACTERS
from flows.batches.scoring import load_classifier, score_lines
from flows.project import Project

COLUMNS = ["position", "comment_id", *Prediction._fields, "text"]
_BATCH_ROWS = 5000


def predict_file(project: Project, classifier: str, source: Source) -> Iterator[tuple[Any, ...]]:
    """One row of `COLUMNS` for each row of the file, in its order."""
    with project.database() as url, connect(url) as connection:
        model = models.latest(connection, "classifier", classifier, "current")
        if model is None:
            known = [
                m.subject for m in overview.current_models(connection) if m.kind == "classifier"
            ]
            hint = (
                f"There is: {', '.join(known)}."
                if known
                else "`belowline status` says why none is trained."
            )
            raise BelowlineError(f"There is no classifier {classifier!r}. {hint}")
        pseudonyms = project.pseudonyms(project.settings().keep_names)
        runs.check_key(connection, pseudonyms.fingerprint)
        stack = load_classifier(url, model.id)

    # Dates play no part here, so an ambiguous one is no reason to refuse the file.
    read = read_rows(classifier, source.model_copy(update={"date_order": "dmy"}), pseudonyms.of)
    rows = ((position, row) for position, row in read if isinstance(row, Row))
    while batch := list(islice(rows, _BATCH_ROWS)):
        texts, lines, problems = zip(
            *(_prepare(row, pseudonyms.of) for _, row in batch), strict=True
        )
        scored = score_lines(stack, lines)
        for (position, row), text, problem, prediction in zip(
            batch, texts, problems, scored, strict=True
        ):
            yield (
                position,
                row.external_id,
                *prediction._replace(reason=problem or prediction.reason),
                text,
            )


def _prepare(row: Row, pseudonymise: Pseudonymise) -> tuple[str | None, str | None, str | None]:
    """The plain text, the token line, and what keeps the row from being scored."""
    if row.text is None or len(row.text) > MAX_TEXT_CHARACTERS:
        return None, "", "the text is too long" if row.text else row.problem
    clean = clean_text(row.text, pseudonymise)
    return (clean.text, clean.tokens, None) if clean else (None, None, None)
