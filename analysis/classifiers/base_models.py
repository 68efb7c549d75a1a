"""The fitted members of a stack, each of which scores a comment by itself."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, State, nest, unnest
from analysis.classifiers.features.base import Features
from analysis.classifiers.inputs import Comments, Embeddings
from analysis.classifiers.linear import Linear
from analysis.classifiers.members import KINDS, MEMBERS, kinds_of
from analysis.classifiers.networks import Network
from analysis.text.corpus import Corpus

TEXTS_AT_ONCE = 20_000


class Stopwatch(defaultdict[str, float]):
    """Adds up each member's seconds. The time for shared features counts for all their members."""

    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def timing(self, *members: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        for member in members:
            self[member] += time.perf_counter() - start


class BaseModels(NamedTuple):
    features: dict[str, Features]
    members: dict[str, Linear | Network]

    def scores(self, comments: Comments, watch: Stopwatch | None = None) -> Floats:
        """Returns an array of shape (members, comments, classes)."""
        watch = Stopwatch() if watch is None else watch
        parts = [self._scores(part, watch) for part in comments.parts(TEXTS_AT_ONCE)]
        return np.concatenate(parts, axis=1)

    def _scores(self, comments: Comments, watch: Stopwatch) -> Floats:
        scores = {}
        for kind, features in self.features.items():
            names = [name for name in self.members if MEMBERS[name].kind == kind]
            with watch.timing(*names):
                matrix = features.transform(texts_for(kind, comments))
            for name in names:
                with watch.timing(name):
                    scores[name] = self.members[name].scores(matrix)
        return np.array([scores[name] for name in self.members], np.float32)

    def only(self, names: list[str]) -> "BaseModels":
        features = {kind: self.features[kind] for kind in kinds_of(names)}
        return BaseModels(features, {name: self.members[name] for name in names})

    def state(self) -> State:
        state: State = {"names": list(self.members)}
        for name, member in self.members.items():
            state |= nest(f"members/{name}", member.state())
        for kind, features in self.features.items():
            state |= nest(f"features/{kind}", features.state())
        return state

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        features = {
            name: kind.features.from_state(unnest(f"features/{name}", state), embeddings)
            for name, kind in kinds_of(state["names"]).items()
        }
        members = {
            name: KINDS[MEMBERS[name].kind].model.from_state(unnest(f"members/{name}", state))
            for name in state["names"]
        }
        return cls(features, members)


def texts_for(kind: str, comments: Comments) -> Corpus:
    if not KINDS[kind].reads_titles:
        return comments.texts
    return Corpus.of([[]] * len(comments)) if comments.titles is None else comments.titles
