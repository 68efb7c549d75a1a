"""Trains a gensim model a night at a time, for Doc2Vec and FastText alike.

Each night builds a fresh model from the word counts so far, and copies the known words' weights
into it. gensim's own vocabulary update crashes Doc2Vec, and would need the model as a pickle.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, State, nest, unnest

# Words too rare for the vocabulary are counted on, so that they can enter it later.
MAX_COUNTED_WORDS = 500_000
_MAX_NIGHTLY_EPOCHS = 5

# Token lines: new ones, and old ones that are replayed beside them so as not to be forgotten.
Lines = tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True)
class Learned:
    """Holds what one night hands to the next. The first `known` words are the vocabulary."""

    words: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    known: int = 0
    weights: dict[str, Floats] = field(default_factory=dict)

    def state(self) -> State:
        counted = {"words": self.words, "counts": self.counts, "known": self.known}
        return counted | nest("weights", self.weights)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["words"], state["counts"], state["known"], unnest("weights", state))


class Shard(NamedTuple):
    """Training from a file is the one path on which gensim leaves Python's lock alone."""

    path: Path
    texts: int
    words: int


@dataclass(frozen=True)
class TrainingRound:
    before: Learned
    shards: list[Shard]
    counts: Counter[str]
    vocabulary: list[str]

    def build_vocabulary(self, model: Any) -> None:
        """Known words keep their rows."""
        model.min_count, model.sorted_vocab = 1, 0
        model.build_vocab_from_freq({word: self.counts[word] for word in self.vocabulary})

    @property
    def epochs(self) -> int:
        """A million words get ten. A large corpus repeats itself enough to need only two."""
        words = sum(shard.words for shard in self.shards)
        most = _MAX_NIGHTLY_EPOCHS if self.before.known else 20
        return int(np.clip(round(10 * (1e6 / words) ** 0.5), 2, most))

    def restore(self, name: str, weights: Floats) -> None:
        if (earlier := self.before.weights.get(name)) is not None:
            weights[: len(earlier)] = earlier

    def settle(self, name: str, weights: Floats, growth: Floats | None = None) -> None:
        """A known row keeps only as much of its move as the night adds to what is known about it.

        The rest is mostly noise, which would make stored vectors drift four times as fast.
        `growth` is the night's share of each row's occurrences; by default, rows are words.
        """
        if (earlier := self.before.weights.get(name)) is not None:
            growth = 1 - self.counts_before() / self.counts_now() if growth is None else growth
            moved = weights[: len(earlier)]
            moved -= earlier
            moved *= np.sqrt(np.minimum(1, 2 * growth[: len(earlier), None]), dtype=np.float32)
            moved += earlier

    def counts_now(self) -> Floats:
        return np.array([self.counts[word] for word in self.vocabulary], float)

    def counts_before(self) -> Floats:
        known = self.before.known
        return np.pad(
            np.array(self.before.counts[:known], float), (0, len(self.vocabulary) - known)
        )

    def learned(self, **weights: Floats) -> Learned:
        is_known = set(self.vocabulary)
        rare = (w for w, _ in self.counts.most_common(MAX_COUNTED_WORDS) if w not in is_known)
        words = [*self.vocabulary, *rare]
        return Learned(words, [self.counts[word] for word in words], len(is_known), weights)


@contextmanager
def prepare(
    before: Learned, shards: Iterable[Lines], max_words: int, seed: int
) -> Iterator[TrainingRound]:
    """Counts the new words and writes the shards out. One shard is all that is held in memory."""
    counts = Counter(dict(zip(before.words, before.counts, strict=True)))
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory(prefix="belowline-") as folder:
        written = []
        for number, (new, replayed) in enumerate(shards):
            lines = [line.lower() for line in (*new, *replayed)]
            counts.update(chain.from_iterable(map(str.split, lines[: len(new)])))
            path = Path(folder, str(number))
            path.write_text("".join(f"{lines[i]}\n" for i in rng.permutation(len(lines))), "utf-8")
            written.append(Shard(path, len(lines), sum(line.count(" ") + 1 for line in lines)))
        yield TrainingRound(before, written, counts, _vocabulary(before, counts)[:max_words])


def _vocabulary(before: Learned, counts: Counter[str]) -> list[str]:
    """Known words stay for good. New ones follow, the commonest first."""
    min_count = 2 if counts.total() < 100_000 else 5
    known = dict.fromkeys(before.words[: before.known])
    return [*known, *(w for w, n in counts.most_common() if n >= min_count and w not in known)]
