"""The sentences of a comment, and how well each one fits some words."""

import re
from collections.abc import Mapping, Sequence

from analysis.text.tokens import token_line

# Reviewers often leave out the space after a full stop.
_BREAK = re.compile(
    r"(?<=[^\s.]{2}[.!?…])\s+|(?<=\.\.)\s+|(?<=[a-zß]{2}[.!?])(?=[A-ZÄÖÜ])|(?<=[。！？])|\n"
)
_USUAL_TOKENS = 30

# Each thing that is looked for has a weight, and says how far each word stands for it.
Wanted = Sequence[tuple[float, Mapping[str, float]]]


def best_sentence(text: str, wanted: Wanted) -> tuple[float, str]:
    """Returns its fit too, from 0 to 1 if the weights add up to 1. Long ones fit a little less."""

    def fit(sentence: str) -> float:
        terms = token_line(sentence).lower().split()
        found = sum(
            weight * max((words.get(t, 0) for t in terms), default=0) for weight, words in wanted
        )
        return float(found * min(1, _USUAL_TOKENS / max(len(terms), 1)) ** 0.2)

    return max(((fit(each), each.strip()) for each in _BREAK.split(text)), key=lambda pair: pair[0])


def shorten(text: str, length: int) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= length else f"{flat[: length - 1]}…"
