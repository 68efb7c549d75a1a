"""Doc2Vec vectors in closed form.

With the output weights of PV-DBOW held fixed, the objective is convex in a document's vector, and
one Newton step from the optimum of the whole corpus comes close enough. Unlike gensim's
`infer_vector`, this has no random start, and a whole batch is one sparse product.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from analysis.arrays import Floats, State
from analysis.text.corpus import Corpus, numbered

# Pulls a short text's vector towards that of the corpus.
SHRINKAGE = 30.0
_NEWTON_STEPS = 12
_NEWTON_DAMPING = 1e-4


@dataclass(frozen=True)
class Projection:
    """Word-wise parts are in the eigenbasis of the Hessian, where a Newton step is a division."""

    words: list[str]
    gradients: Floats  # What one occurrence of each word adds.
    keep_chances: Floats  # How likely sub-sampling is to keep each word.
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
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return numbered(self.words)

    def features(self, corpus: Corpus) -> Floats:
        """Unit vectors in this version's own basis. A text with no known word gets zeros."""
        counts = corpus.matrix(corpus.look_up(self._vocabulary), len(self.words))
        vectors: Floats = counts @ self.gradients
        vectors /= np.outer(counts @ self.keep_chances, self.curvatures) + np.float32(SHRINKAGE)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        vectors /= np.maximum(lengths, np.finfo(np.float32).tiny)[:, None]
        return vectors

    def vectors(self, corpus: Corpus) -> Floats:
        """`features` in the basis that all versions share, as far as they have not drifted."""
        # In double precision, so that BLAS's order of summation, which varies with the size of the
        # batch, does not reach the digits that are kept.
        return (self.features(corpus) @ self.basis.T).astype(np.float32)
