"""Doc2Vec vectors in closed form.

With the output weights of PV-DBOW held fixed, the objective is convex in a document's vector, and
one Newton step from the optimum of the whole corpus comes close enough. Unlike gensim's
`infer_vector`, this has no random start, and a whole batch is one sparse product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from analysis.arrays import Floats, State, fields_of
from analysis.text.corpus import Corpus, numbered

# Pulls a short text's vector towards that of the corpus.
SHRINKAGE = 30.0
_TEXTS_THAT_FIT_THE_CACHE = 500
_NEWTON_STEPS = 12
_NEWTON_DAMPING = 1e-4


@dataclass(frozen=True)
class Projection:
    """Word-wise parts are in the eigenbasis of the Hessian, where a Newton step is a division."""

    words: list[str]
    gradients: Floats  # This is what one occurrence of each word adds.
    keep_chances: Floats  # This is how likely sub-sampling is to keep each word.
    curvatures: Floats
    basis: Floats

    @classmethod
    def fit(
        cls, words: list[str], weights: Floats, keep_chances: Floats, signal: Floats, noise: Floats
    ) -> Self:
        """`signal` and `noise` are how often each word is a true and a negative sample."""
        damping = _NEWTON_DAMPING * np.eye(weights.shape[1])
        centre = np.zeros(weights.shape[1])
        for _ in range(_NEWTON_STEPS):
            chance = expit(weights @ centre.astype(np.float32))
            scaled = (
                weights
                * np.sqrt((signal + noise) * chance * (1 - chance), dtype=np.float32)[:, None]
            )
            hessian = (scaled.T @ scaled).astype(np.float64)
            slope = (signal * (1 - chance) - noise * chance).astype(np.float32) @ weights
            step = np.linalg.solve(hessian + damping, slope - _NEWTON_DAMPING * centre)
            if step @ hessian @ step < 1e-7:
                break
            centre += step
        curvatures, basis = np.linalg.eigh(hessian)
        gradients = (1 - chance)[:, None] * weights
        # At the exact optimum this mean is the pull of the negative samples. Taking the mean
        # itself keeps vectors centred on the corpus however far the damping stopped short of it.
        gradients -= signal.astype(np.float32) @ gradients
        gradients *= keep_chances[:, None]
        return cls(
            words,
            gradients @ basis.astype(np.float32),
            keep_chances.astype(np.float32),
            curvatures.clip(0).astype(np.float32),
            basis,
        )

    def state(self) -> State:
        return fields_of(self)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def features(self, corpus: Corpus) -> Floats:
        """Returns unit vectors in this version's basis. A text with no known word gets zeros."""
        return self._in_blocks(corpus, lambda block: block)

    def vectors(self, corpus: Corpus) -> Floats:
        """Returns `features` in the basis that all versions share, but for their drift."""
        # BLAS adds in an order that varies with the batch. Unit vectors scaled like this and
        # rounded have whole sums below 2**24, which single precision gets right in any order.
        back = np.rint(self.basis.T * 2**12).astype(np.float32) / 2**23
        return self._in_blocks(corpus, lambda block: np.rint(block * 2**11) @ back)

    def _in_blocks(self, corpus: Corpus, finish: Callable[[Floats], Floats]) -> Floats:
        counts = corpus.matrix(corpus.look_up(self._vocabulary), len(self.words))
        kept_words = counts @ self.keep_chances
        vectors = np.empty((len(corpus), len(self.basis)), np.float32)
        for start in range(0, len(corpus), _TEXTS_THAT_FIT_THE_CACHE):
            rows = slice(start, start + _TEXTS_THAT_FIT_THE_CACHE)
            block = counts[rows] @ self.gradients
            block /= np.outer(kept_words[rows], self.curvatures) + np.float32(SHRINKAGE)
            lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
            block /= np.maximum(lengths, np.finfo(np.float32).tiny)[:, None]
            vectors[rows] = finish(block)
        return vectors
