"""The member `shape`: boosted trees over a thread's structure and the text scores within it."""

from typing import NamedTuple, Self

import numpy as np

from analysis.arrays import Floats, State, fields_of, nest, unnest
from analysis.classifiers.blending import Blend
from analysis.classifiers.inputs import ThreadStructure
from analysis.classifiers.thread_features import thread_features
from analysis.classifiers.trees import Trees


class ThreadModel(NamedTuple):
    trees: Trees
    blend: Blend  # This blends the text's logits with those of the trees.

    def logits(self, structure: ThreadStructure, text_features: Floats) -> Floats:
        """A comment whose thread is unknown is judged by its text alone."""
        of_text = text_features[:, 1:]
        of_trees = self.trees.scores(thread_features(structure, text_features))
        blended = self.blend.logits(np.array([of_text, of_trees]))
        return np.where(structure.threads[:, None] < 0, of_text, blended)

    def state(self) -> State:
        return nest("trees", fields_of(self.trees)) | nest("blend", self.blend._asdict())

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Trees(**unnest("trees", state)), Blend(**unnest("blend", state)))
