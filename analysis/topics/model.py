"""Says how far each word belongs to each topic, and through that each text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers, State, fields_of
from analysis.text.corpus import Corpus, numbered
from analysis.text.tokens import is_word
from analysis.topics.sample import present

MOST_TOPICS_A_TEXT = 8
_FEWEST_WORDS = 3
_LEAST_DEGREE = 0.5
_LEAST_WEIGHT = 0.04


@dataclass(frozen=True)
class TopicModel:
    words: list[str]
    rarities: Floats
    communities: Integers  # The graph's words have one each. The next build starts here.
    # These three are the parts of a sparse array of words by topics.
    degrees: Floats
    topics: Integers
    bounds: Integers

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def membership(self) -> sparse.csr_array:
        shape = len(self.words), self.topics.max(initial=0) + 1
        return sparse.csr_array((self.degrees, self.topics, self.bounds), shape)

    def weights(self, texts: Corpus) -> sparse.csr_array:
        """Returns texts by topics. A row adds up to 1, its largest first, or is empty."""
        presence = present(texts.look_up(self.vocabulary), texts.bounds, len(self.words))
        is_counted = np.fromiter(map(is_word, texts.terms), bool, len(texts.terms))
        lengths = np.diff(np.append(0, np.cumsum(is_counted[texts.tokens]))[texts.bounds])
        is_clear = presence @ self.membership >= _LEAST_DEGREE
        presence.data = self.rarities[presence.indices]
        cells = ((presence @ self.membership) * is_clear).tocoo()
        order = np.lexsort((cells.col, -cells.data, cells.row))
        rows, columns, evidence = cells.row[order], cells.col[order], cells.data[order]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        is_weighty = (evidence >= _LEAST_WEIGHT * np.bincount(rows, evidence)[rows]) | (ranks == 0)
        kept = (ranks < MOST_TOPICS_A_TEXT) & is_weighty & (lengths[rows] >= _FEWEST_WORDS)
        rows, columns, evidence = rows[kept], columns[kept], evidence[kept]
        bounds = np.searchsorted(rows, np.arange(len(texts) + 1))
        shares = evidence / np.bincount(rows, evidence)[rows]
        return sparse.csr_array((shares, columns, bounds), cells.shape)

    def state(self) -> State:
        return fields_of(self)
