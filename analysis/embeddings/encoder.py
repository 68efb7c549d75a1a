"""A pretrained sentence encoder. PyTorch is imported only once a text has to be encoded."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from analysis.arrays import Floats, Integers
from analysis.text.corpus import Corpus
from analysis.text.tokens import as_prose

if TYPE_CHECKING:
    from analysis.neural.transformer import Transformer

_LINK = re.compile(r"(?<!\S)//\S+ ?")
_MENTIONS = re.compile(r"(?<!\S)@\S+(?: @\S+)*")


@dataclass(frozen=True)
class Encoder:
    read_files: Callable[[], Mapping[str, bytes]]

    @cached_property
    def transformer(self) -> "Transformer":
        from analysis.neural.transformer import Transformer

        return Transformer(self.read_files())

    def encode(self, token_lines: Iterable[str]) -> tuple[Floats, Floats]:
        """Returns vectors for search, and vectors for classifiers."""
        return self.transformer.encode(list(map(passage, token_lines)))


def passage(token_line: str) -> str:
    """A pseudonym or a host would take up many of the encoder's tokens, and mean nothing to it."""
    return as_prose(_MENTIONS.sub("@user", _LINK.sub("", token_line)))


@dataclass(frozen=True)
class Encoded(Corpus):
    """Holds texts whose vectors for classifiers are already known."""

    vectors: Floats

    @classmethod
    def with_vectors(cls, corpus: Corpus, vectors: Floats) -> "Encoded":
        return cls(corpus.spellings, corpus.tokens, corpus.bounds, vectors)

    def part(self, start: int, stop: int) -> Corpus:
        return self.with_vectors(super().part(start, stop), self.vectors[start:stop])

    def take(self, rows: Integers) -> Corpus:
        return self.with_vectors(super().take(rows), self.vectors[rows])
