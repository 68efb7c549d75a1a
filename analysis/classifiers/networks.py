"""The weights of members that are networks, as safetensors files."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from analysis.arrays import Floats, State
from analysis.classifiers.features.neural import Sequences


@dataclass(frozen=True)
class Network:
    """Averages the scores of one network a file. The matrix supplies the architecture."""

    files: list[bytes]
    class_count: int

    def scores(self, matrix: Sequences) -> Floats:
        from analysis.neural.training import scores

        if not matrix.rows:
            return np.empty((0, self.class_count))
        return scores(partial(matrix.build, self.class_count), self.files, matrix.rows)

    @classmethod
    def mean(cls, models: list[Self]) -> Self:
        files = dict.fromkeys(file for model in models for file in model.files)
        return cls(list(files), models[0].class_count)

    def state(self) -> State:
        files = {f"{number}.safetensors": file for number, file in enumerate(self.files)}
        return {"class_count": self.class_count, **files}

    @classmethod
    def from_state(cls, state: State) -> Self:
        files = [state[f"{number}.safetensors"] for number in range(len(state) - 1)]
        return cls(files, state["class_count"])


class FineTunedNetwork(Network):
    """Fine-tuning moves weights so little that those of the folds can be averaged into one file.

    See Wortsman and others, "Model soups" (2022).
    """

    @classmethod
    def mean(cls, models: list[Self]) -> Self:
        from analysis.neural.training import averaged

        return cls([averaged(super().mean(models).files)], models[0].class_count)
