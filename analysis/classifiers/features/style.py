"""Features of how a text is written, whatever it says."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import regex

from analysis.arrays import Floats
from analysis.classifiers.features.base import Features
from analysis.classifiers.inputs import Embeddings
from analysis.text.corpus import Corpus

# A token is of the first sort that matches all of it.
_SORTS = {
    "link": r"//.*",
    "mention": r"@.+",
    "hashtag": r"#.+",
    "number": r"\d.*",
    "capitals": r"\p{Lu}{2,}",
    "stretched": r"\p{L}*?(?P<letter>\p{L})(?P=letter){2}\p{L}*",
    "capitalised": r"\p{Lu}.*",
    "long": r"\p{L}{10,}",
    "word": r"\p{L}.*",
    "question": r"\?",
    "exclamation": r"!",
    "insistence": r"[!?]+",
    "stop": r"\.",
    "comma": r",",
    "dots": r"\.+|…",
    "quote": r"[\"“”„«»]",
    "smiley": r"[:;].+|<3",
    "emoji": r"[\p{Extended_Pictographic}\p{Regional_Indicator}].*",
    "other": r".*",
}
_SORT = regex.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SORTS.items()))
_NUMBERS = {name: number for number, name in enumerate(_SORTS)}


@dataclass(frozen=True)
class Style(Features):
    """Measures length, the number of tokens of each sort, and the first and last token's sort."""

    scales: Floats

    @classmethod
    def fit(cls, corpus: Corpus, embeddings: Embeddings) -> Self:
        measures = _measures(corpus)
        spread = np.maximum(measures.std(axis=0), 0.1) * np.sqrt(measures.shape[1])
        return cls((1 / spread).astype(np.float32))

    def transform(self, corpus: Corpus) -> Floats:
        return _measures(corpus) * self.scales


def _measures(corpus: Corpus) -> Floats:
    sorts = np.fromiter(map(_sort, corpus.spellings), np.int32)[corpus.tokens]
    counts = corpus.matrix(sorts, len(_SORTS)).toarray()
    lengths = counts.sum(axis=1, keepdims=True)
    ends = np.append(sorts, -1)[np.column_stack([corpus.bounds[:-1], corpus.bounds[1:] - 1])]
    is_end = (ends[:, :, None] == np.arange(len(_SORTS))).reshape(len(corpus), 2 * len(_SORTS))
    shares = np.sqrt(counts / np.maximum(lengths, 1))
    return np.hstack([np.log1p(lengths), np.log1p(counts), shares, is_end & (lengths > 0)])


@lru_cache(200_000)
def _sort(token: str) -> int:
    match = _SORT.fullmatch(token)
    return _NUMBERS[match.lastgroup if match and match.lastgroup else "other"]
