"""Small networks over word vectors. A text's scores do not depend on the others in its batch."""

import torch
from torch import Tensor, nn

from analysis.arrays import Floats
from analysis.neural.training import Hyperparameters, Module

_FILTERS, _WIDTHS, _HIDDEN_SIZE = 100, (1, 3, 5), 64


class _OverWords(Module):
    hyperparameters = Hyperparameters(rate=2e-3, epochs=12, batch_rows=32, stops_early=True)

    def __init__(self, vectors: Floats, outputs: int, class_count: int) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(torch.tensor(vectors).float(), freeze=False)
        self.drop_words, self.drop = nn.Dropout1d(0.2), nn.Dropout(0.5)
        self.head = nn.Linear(outputs, class_count)

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        """Takes and returns a tensor of shape (texts, words, dimensions)."""
        raise NotImplementedError

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.read(self.drop_words(self.table(tokens)) * mask[..., None], mask)
        strongest = states.masked_fill(~mask[..., None], -1).max(dim=1).values
        logits: Tensor = self.head(self.drop(strongest))
        return logits


class Convolution(_OverWords):
    """Follows Kim, "Convolutional Neural Networks for Sentence Classification" (2014)."""

    def __init__(self, vectors: Floats, class_count: int) -> None:
        super().__init__(vectors, _FILTERS * len(_WIDTHS), class_count)
        self.filters = nn.ModuleList(
            nn.Conv1d(vectors.shape[1], _FILTERS, width, padding="same") for width in _WIDTHS
        )

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        return torch.hstack([each(words.mT) for each in self.filters]).relu().mT


class Lstm(_OverWords):
    """Reads in both directions. PyTorch's own option reads padding first, or is slow on a CPU."""

    def __init__(self, vectors: Floats, class_count: int) -> None:
        super().__init__(vectors, 2 * _HIDDEN_SIZE, class_count)
        self.ahead = nn.LSTM(vectors.shape[1], _HIDDEN_SIZE, batch_first=True)
        self.back = nn.LSTM(vectors.shape[1], _HIDDEN_SIZE, batch_first=True)

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        last_first = (mask.sum(dim=1, keepdim=True) - mask.cumsum(dim=1))[..., None]
        backwards = words.take_along_dim(last_first, dim=1)
        return torch.cat([self.ahead(words)[0], self.back(backwards)[0]], dim=2)
