"""Finds the topics in a sample of texts that are worth showing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.text.corpus import numbered, numbers_in, ones_at
from analysis.topics import graph
from analysis.topics.communities import Known, communities, recognise
from analysis.topics.layout import places_on_a_map
from analysis.topics.model import TopicModel
from analysis.topics.sample import Sample

# Rarer words have too few contexts to form topics, and join those of the commoner ones.
WORDS_IN_THE_GRAPH = 6000
WORDS_SHOWN = 20
_FEWEST_WORDS = 5
_CANDIDATE_WORDS = 60
# A word that is e times as common counts as fitting this much better, in NPMI.
_COMMONNESS_BONUS = 0.045
# Words of one part of speech share their contexts, but do not occur together.
_COHERENT, _HARDLY_COHERENT = 0.12, 0.02
_LEAST_DEGREE, _LEAST_LIKENESS = 0.25, 0.2
_WORDS_AT_ONCE = 20_000
_EXAMPLES = 6


class Topic(NamedTuple):
    id: int | None  # A new topic has none.
    words: list[str]
    coherence: float
    examples: list[int]  # These are rows of the sample.
    place: list[float]


class _Community(NamedTuple):
    label: int
    words: Integers
    coherence: float


def build(
    sample: Sample,
    word_vectors: tuple[list[str], Floats],
    earlier: TopicModel | None,
    known: Sequence[Known],
) -> tuple[TopicModel, list[Topic]] | None:
    """Returns the model and its topics in the same order, or None if there are no topics."""
    size = min(len(sample.words), WORDS_IN_THE_GRAPH)
    if size < _FEWEST_WORDS:
        return None
    core = sample.words[:size]
    vectors = np.pad(word_vectors[1], [(0, 1), (0, 0)])[numbers_in(numbered(word_vectors[0]), core)]
    contexts = graph.context_vectors(sample, size)
    links = graph.links(contexts[:size], vectors)
    labels = communities(links, _earlier_labels(earlier, core))
    ids = recognise(labels, numbered(core), known)

    members = ones_at(labels, np.arange(size + 1), int(labels.max()) + 1)
    degrees = ((links @ members) / np.maximum(links.sum(axis=1), 1e-9)[:, None]).tocsr()
    # A word belongs to its own community by half at least, also if a curation put it there.
    degrees = degrees.maximum(members * 0.5)
    strengths = (degrees * members).sum(axis=1) * sample.texts_with[:size]
    affinities = graph.affinities(sample, size)
    found = [
        _described(label, labels, strengths, affinities) for label in np.unique(labels).tolist()
    ]
    if not (shown := _worth_showing(found, ids, {t.id for t in known if t.is_curated})):
        return None

    columns = [each.label for each in shown]
    degrees = sparse.vstack(
        [degrees * (degrees >= _LEAST_DEGREE), *_rarer_words(contexts, members)]
    )
    membership = degrees.tocsr()[:, columns].astype(np.float32)
    rarities = np.sqrt(np.log1p(len(sample) / sample.texts_with), dtype=np.float32)
    model = TopicModel(
        sample.words, rarities, labels, membership.data, membership.indices, membership.indptr
    )
    places = places_on_a_map(np.array([vectors[each.words].mean(axis=0) for each in shown]))
    return model, [
        Topic(ids.get(label), [core[w] for w in words], coherence, examples, place)
        for (label, words, coherence), examples, place in zip(
            shown, _examples(sample, shown), places.tolist(), strict=True
        )
    ]


def _earlier_labels(earlier: TopicModel | None, words: list[str]) -> Integers:
    if earlier is None:
        return np.full(len(words), -1)
    places = numbers_in(numbered(earlier.words[: len(earlier.communities)]), words)
    return np.append(earlier.communities, -1)[places]


def _described(
    label: int, labels: Integers, strengths: Floats, affinities: sparse.csr_array
) -> _Community:
    """Orders its words so that they read as one subject: each fits those before it."""
    words = np.flatnonzero(labels == label)
    words = words[np.argsort(-strengths[words], kind="stable")[:_CANDIDATE_WORDS]]
    fit, roots = affinities[words][:, words].toarray(), np.sqrt(strengths[words])
    order = [int(np.argmax(fit @ roots * roots))]
    bonus = _COMMONNESS_BONUS * np.log1p(strengths[words])
    while len(order) < min(WORDS_SHOWN, len(words)):
        bonus[order[-1]] = -np.inf
        order.append(int(np.argmax(fit[order].mean(axis=0) + bonus)))
    first = order[:10]
    pairs = max(len(first) * (len(first) - 1), 1)
    return _Community(label, words[order], float(fit[first][:, first].sum() / pairs))


def _worth_showing(
    found: list[_Community], ids: dict[int, int], curated: set[int]
) -> list[_Community]:
    """Among few texts, the more coherent half will do. A known topic needs less, to last."""
    large = [each.coherence for each in found if len(each.words) >= _FEWEST_WORDS]
    least = np.clip(np.median(large or 0), _HARDLY_COHERENT, _COHERENT)

    def is_worth_it(each: _Community) -> bool:
        bar = 0.6 if each.label in ids else 1
        return bool(len(each.words) >= bar * _FEWEST_WORDS and each.coherence >= bar * least)

    return [each for each in found if ids.get(each.label) in curated or is_worth_it(each)]


def _rarer_words(
    contexts: sparse.csr_array, members: sparse.csr_array
) -> Iterator[sparse.csr_array]:
    """Each joins the community whose contexts are most like its own, if any is."""
    size, count = members.shape
    centres = contexts[:size].T @ members
    centres = (centres / np.sqrt(np.maximum((centres**2).sum(axis=0), 1e-9))).tocsr()
    for start in range(size, contexts.shape[0], _WORDS_AT_ONCE):
        likeness = (contexts[start : start + _WORDS_AT_ONCE] @ centres).toarray()
        best, degrees = likeness.argmax(axis=1), likeness.max(axis=1)
        joins = np.flatnonzero(degrees >= _LEAST_LIKENESS)
        yield sparse.csr_array((degrees[joins], (joins, best[joins])), (len(best), count))


def _examples(sample: Sample, shown: list[_Community]) -> list[list[int]]:
    """Returns the texts that are densest in each topic's first words."""
    words = [each.words[:10] for each in shown]
    topics = ones_at(np.concatenate(words), np.cumsum([0, *map(len, words)]), len(sample.words))
    hits = (topics @ sample.presence.T).tocsr()
    density = hits.data / np.sqrt(20 + np.diff(sample.bounds)[hits.indices])
    return [
        hits.indices[start:stop][
            np.argsort(-density[start:stop], kind="stable")[:_EXAMPLES]
        ].tolist()
        for start, stop in pairwise(hits.indptr)
    ]
