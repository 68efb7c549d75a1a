"""Finds the sentences that answer a question, also where they use other words."""

import math
from typing import Any

import stopwordsiso
from sqlalchemy import Connection

from analysis.text.sentences import best_sentence
from belowline.services.search_query import Query
from db.queries import search

_CANDIDATES = 300
_NEIGHBOURS, _LEAST_SIMILARITY = 20, 0.55
_STOP_WORD_WEIGHT = 0.1
# An answer is shown if it fits at least this share as well as the best one.
_LEAST_FIT = 0.5


def find_answers(
    connection: Connection, query: Query, filters: search.Filters, k: int
) -> list[Any]:
    """Returns rows as `search.comments` does, each with its best sentence in place of its text."""
    typed = {forms[0] for forms, _ in query.words}
    lists = (stopwordsiso.stopwords(code) for code in ["en", "de", *sorted(stopwordsiso.langs())])
    stop_words = max(lists, key=lambda words: len(typed & words))
    wanted = [
        (weight * _STOP_WORD_WEIGHT, dict.fromkeys(forms, 1.0))
        if forms[0] in stop_words and not typed <= stop_words
        else (weight, _stand_ins(connection, forms))
        for forms, weight in query.words
    ]
    total = math.fsum(weight for weight, _ in wanted)
    wanted = sorted(((weight / total, words) for weight, words in wanted), key=lambda w: -w[0])
    looked_for = [(list(words), weight) for weight, words in wanted]
    comments = search.comments(
        connection, *query._replace(words=looked_for), filters, max(_CANDIDATES, k)
    )
    answers: list[Any] = []
    for comment_id, score, *about, text in comments:
        fit, sentence = best_sentence(text, wanted)
        answers.append((comment_id, fit * (0.9 + 0.1 * score), *about, sentence))
    answers.sort(key=lambda answer: -answer[1])
    least = _LEAST_FIT * max(answers[0][1], wanted[0][0]) if answers and wanted else math.inf
    return [answer for answer in answers[:k] if answer[1] >= least]


def _stand_ins(connection: Connection, forms: list[str]) -> dict[str, float]:
    near = search.similar_words(connection, forms[0], _NEIGHBOURS)
    alike = {row.word: row.similarity**0.5 for row in near if row.similarity >= _LEAST_SIMILARITY}
    return alike | dict.fromkeys(forms, 1.0)
