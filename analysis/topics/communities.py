"""Finds the graph's communities, and tells which of them are known topics."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import infomap
import numpy as np
from scipy import sparse

from analysis.arrays import Floats, Integers
from analysis.text.corpus import numbers_in

_LEAST_OVERLAP = 0.3


class Known(NamedTuple):
    id: int
    words: list[str]  # The most telling come first.
    is_curated: bool


def communities(links: sparse.csr_array, earlier: Integers) -> Integers:
    """Infomap starts from each word's `earlier` community, or -1, so that topics stay put."""
    size = links.shape[0]
    start = np.where(earlier < 0, earlier.max() + 1 + np.arange(size), earlier)
    upper = sparse.triu(links).tocsr().astype(float)
    if not upper.nnz:
        return np.arange(size)
    partition = dict(enumerate(start.tolist())) if earlier.max() >= 0 else None
    found = infomap.run(upper, two_level=True, initial_partition=partition).modules()
    return np.unique([found.get(word, -1 - word) for word in range(size)], return_inverse=True)[1]


def recognise(labels: Integers, words: Mapping[str, int], known: Sequence[Known]) -> dict[int, int]:
    """Maps communities to topic ids. A curated topic always has one: `labels` is changed to fit."""
    ids, reserved = {}, np.zeros(len(labels), bool)
    for topic in (topic for topic in known if topic.is_curated):
        places = numbers_in(words, topic.words)
        places = places[(places >= 0) & ~reserved[places]]
        if len(places):
            # It takes along the communities that are mostly its own words.
            own = np.bincount(labels[places], minlength=labels.max() + 1)
            follows = (2 * own > np.bincount(labels))[labels] & ~reserved
            follows[places] = reserved[places] = True
            labels[follows] = label = int(labels.max() + 1)
            ids[label] = topic.id
    overlaps = [
        (share, topic.id, label)
        for topic in known
        if not topic.is_curated
        for label, share in enumerate(_shares(labels, numbers_in(words, topic.words)).tolist())
        if share >= _LEAST_OVERLAP
    ]
    for _, topic_id, label in sorted(overlaps, key=lambda overlap: -overlap[0]):
        if label not in ids and topic_id not in ids.values():
            ids[label] = topic_id
    return ids


def _shares(labels: Integers, places: Integers) -> Floats:
    """Says how much of a topic each community holds. The topic's first words count most."""
    weights = 1 / np.arange(2, len(places) + 2)
    shares: Floats = np.bincount(labels[places], weights * (places >= 0)) / weights.sum()
    return shares
