"""`belowline explain`."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from analysis.classifiers import reasons
from analysis.classifiers.reasons import Explanation
from analysis.classifiers.stack import NO_LABEL, Stack
from analysis.text.tokens import token_line
from belowline.cli.output import print_rows
from belowline.cli.sources import resolve
from belowline.services.predict import current_scorer, prepare, prepared_rows
from crawlers.records.rows import Row
from db.errors import BelowlineError
from db.queries import texts
from flows.project.folder import Project
from flows.runtime.terminal import bar, inert

_WORDS_SHOWN, _WORDS_A_LABEL = 10, 20
# Of the strongest weight. A word below that is not marked.
_SHARE_TO_MARK = 0.2


def explain_text(classifier: str, text: str, title: str | None, output: str) -> None:
    scorer, pseudonymise = current_scorer(Project.current(), classifier)
    text = text.encode(errors="replace").decode()
    prepared = prepare(0, Row(text=text, thread_title=title), pseudonymise)
    tokens, found = _explain(scorer.stack, prepared.token_line, prepared.row.thread_title)
    if found.label == NO_LABEL:
        print(f"No label: `{inert(classifier)}` knows nothing in this text.", file=sys.stderr)
        return
    label = scorer.stack.classes[found.label]
    weights = sorted(
        dict(zip(tokens, found.weights, strict=True)).items(), key=lambda w: -abs(w[1])
    )
    probability = found.probability if scorer.is_calibrated else None
    if output == "table":
        how_sure = f"probability {probability:.2f}" if probability else "no probability yet"
        print(f"{inert(label)}, with {how_sure}\n")
        _print_marked(tokens, found.weights)
        print_rows(["word", "weight"], weights[:_WORDS_SHOWN], output)
    else:
        rows = ((label, probability, *weight) for weight in weights)
        print_rows(["label", "probability", "word", "weight"], rows, output)


def explain_many(classifier: str, file: str | None, count: int, output: str) -> None:
    """The first comments of the file, or else a sample of the stored ones."""
    project = Project.current()
    with project.connection() as connection:
        scorer, pseudonymise = current_scorer(project, classifier)
        if file:
            source = resolve(project, file, {})[1]
            if not source.path:
                raise BelowlineError(f"{file} is a site, not a file.")
            rows = islice(prepared_rows(source, pseudonymise), count)
            comments = [(each.token_line, each.row.thread_title) for each in rows]
        else:
            comments = texts.sample_with_titles(connection, count)

    def explained() -> Iterator[tuple[list[str], Explanation]]:
        with bar("explaining", len(comments)) as advance:
            for comment in comments:
                yield _explain(scorer.stack, *comment, is_rough=True)
                advance(1)

    totals = reasons.add_up(explained())
    shown: list[Any] = []
    for place, label in enumerate(scorer.stack.classes):
        shown += [(label, *row[1:]) for row in totals if row[0] == place][:_WORDS_A_LABEL]
    print_rows(["label", "word", "weight", "comments"], shown, output)


def _explain(
    stack: Stack, line: str | None, title: str | None, is_rough: bool = False
) -> tuple[list[str], Explanation]:
    tokens = (line or "").split()
    return tokens, reasons.explain(stack, tokens, token_line(title or "").split(), is_rough)


def _print_marked(tokens: list[str], weights: list[float]) -> None:
    """[+word] speaks for the label, and [-word] against it."""
    from rich.console import Console
    from rich.text import Text

    least = max(_SHARE_TO_MARK * max(map(abs, weights), default=0), 1e-6)
    words = [
        Text(f"[+{token}]", "bold green") if weight >= least
        else Text(f"[-{token}]", "red") if weight <= -least
        else Text(token)
        for token, weight in zip(map(inert, tokens), weights, strict=True)
    ]  # fmt: skip
    Console().print(Text(" ").join(words), end="\n\n")
