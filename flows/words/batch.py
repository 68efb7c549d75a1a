"""Counts how often each outlet uses each word in a batch of comments."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from analysis.text.tokens import is_word
from db.connection import connect
from db.queries import words
from db.queries.progress import Span


def count_span(database_url: str, span: Span) -> words.Usage:
    with connect(database_url) as connection:
        return count_words(words.lines_by_outlet(connection, span))


def count_words(outlets_and_lines: Iterable[tuple[str, str]], sign: int = 1) -> words.Usage:
    lines = defaultdict(list)
    for outlet, line in outlets_and_lines:
        lines[outlet].append(line.lower())
    counted = {
        outlet: Counter(chain.from_iterable(map(str.split, lines[outlet]))) for outlet in lines
    }
    return {
        outlet: {token: sign * times for token, times in counts.items() if is_word(token)}
        for outlet, counts in counted.items()
    }
