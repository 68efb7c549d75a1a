"""Links each word to the few that keep the same contexts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.topics.sample import Sample, present

WINDOW = 5
_NEIGHBOURS = 10
_CONTEXTS_A_WORD = 100
_WORDS_AT_ONCE = 500
# A word is one of its own contexts, so that two which stand together are alike too.
_OWN_WEIGHT = 0.3
_LEAST_COSINE = 0.2
_PASSAGE = 20


def context_vectors(sample: Sample, contexts: int) -> sparse.csr_array:
    """Returns a unit row for each word, of its Poisson weights with the commonest words nearby."""
    places = np.flatnonzero(sample.tokens >= 0)
    words = sample.tokens[places]
    # Texts are moved apart, so that no pair spans two.
    places += WINDOW * np.searchsorted(sample.bounds, places, side="right")
    size = len(sample.words)
    pairs = sparse.csr_array((size, size), dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        is_pair = (places[gap:] - places[:-gap] <= WINDOW) & (words[gap:] != words[:-gap])
        ends = words[:-gap][is_pair], words[gap:][is_pair]
        pairs += sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), pairs.shape)
    pairs += pairs.T
    totals, cells = pairs.sum(axis=1, dtype=float), pairs[:, :contexts].tocoo()
    expected = totals[cells.row] * totals[cells.col] / totals.sum()
    weights = cells.data * (np.log(cells.data / expected) - 1)
    strongest = _strongest(cells.row, np.where(cells.data > 1, weights, 0), _CONTEXTS_A_WORD)
    entries = np.sqrt(weights[strongest]), (cells.row[strongest], cells.col[strongest])
    rows = _unit(sparse.csr_array(entries, cells.shape, dtype=np.float32))
    return _unit(rows + _OWN_WEIGHT * sparse.eye_array(*rows.shape, dtype=np.float32, format="csr"))


def links(rows: sparse.csr_array, vectors: Floats) -> sparse.csr_array:
    """Returns a symmetric matrix of words. `vectors` have length 1, or 0 where a word has none."""
    size, columns = rows.shape[0], rows.T.tocsr()
    count = min(_NEIGHBOURS, size - 1)

    def nearest(start: int) -> tuple[Integers, Floats]:
        block = slice(start, start + _WORDS_AT_ONCE)
        likeness = (rows[block] @ columns).toarray()
        likeness *= _LEAST_COSINE + (vectors[block] @ vectors.T).clip(0)
        np.fill_diagonal(likeness[:, block], 0)
        best = np.argpartition(likeness, -count, axis=1)[:, -count:].copy()
        return best, np.take_along_axis(likeness, best, axis=1)

    with ThreadPoolExecutor(2) as pool:
        blocks = list(pool.map(nearest, range(0, size, _WORDS_AT_ONCE)))
    best, weights = map(np.vstack, zip(*blocks, strict=True))
    entries = weights.ravel(), best.ravel(), np.arange(size + 1) * count
    one_way = sparse.csr_array(entries, (size, size))
    return (one_way + one_way.T).tocsr()


def affinities(sample: Sample, size: int) -> sparse.csr_array:
    """Returns the NPMI of the commonest words in short passages, where it is surely positive."""
    tokens = np.where(sample.tokens < size, sample.tokens, -1)
    places = np.arange(len(tokens)) - np.repeat(sample.bounds[:-1], np.diff(sample.bounds))
    # Two tilings, so that a pair which one of them cuts is still seen.
    shifts = 0, _PASSAGE // 2
    starts = (np.flatnonzero((places % _PASSAGE == shift) | (places == 0)) for shift in shifts)
    passages = sparse.vstack(
        [present(tokens, np.append(each, len(tokens)), size) for each in starts]
    )
    cells = (passages.T.tocsr() @ passages).tocoo()
    total, uses = passages.shape[0] / 2, passages.sum(axis=0) / 2
    # Less a standard error, since the pairs that look best are those that were lucky.
    together = np.maximum(cells.data / 2 - np.sqrt(cells.data / 2), 1e-9)
    npmi = np.log(together * total / (uses[cells.row] * uses[cells.col])) / np.log(total / together)
    kept = (npmi > 0) & (cells.row != cells.col)
    return sparse.csr_array((npmi[kept], (cells.row[kept], cells.col[kept])), cells.shape)


def _strongest(rows: Integers, weights: Floats, count: int) -> Integers:
    """Returns the places of each row's largest positive weights."""
    positive = np.flatnonzero(weights > 0)
    order = positive[np.lexsort((-weights[positive], rows[positive]))]
    ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    return order[ranks < count]


def _unit(rows: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt((rows**2).sum(axis=1))
    rows.data /= np.repeat(lengths, np.diff(rows.indptr))
    return rows
