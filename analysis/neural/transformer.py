"""A pretrained sentence encoder, and the network that fine-tunes it."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from analysis.arrays import Floats
from analysis.neural.tensors import DEVICE, FASTEST_DTYPE, TokenRows, apply, mean_of_tokens
from analysis.neural.training import Hyperparameters, Module

_MAX_TOKENS = 256


def fetch(name: str) -> dict[str, bytes]:
    """Returns the files of a hub id or a folder. It loads no pickle and runs no remote code."""
    model = SentenceTransformer(name, device="cpu", model_kwargs={"use_safetensors": True})
    with TemporaryDirectory() as folder:
        model.half().save(folder, create_model_card=False)
        paths = (path for path in Path(folder).rglob("*.*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class Transformer:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        with TemporaryDirectory() as folder:
            for name, data in files.items():
                path = Path(folder, name)
                if not path.resolve().is_relative_to(Path(folder).resolve()):
                    raise ValueError(f"The encoder's file {name!r} lies outside its folder.")
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(data)
            model = SentenceTransformer(
                folder, device=DEVICE.type, model_kwargs={"dtype": FASTEST_DTYPE}
            )
            self._model = model.to(FASTEST_DTYPE).eval()
        self._layers: Any = model.transformers_model
        if DEVICE.type == "cpu":  # There, the fused attention trains a third slower.
            self._layers.set_attn_implementation("eager")

    def tokens(self, texts: Sequence[str]) -> TokenRows:
        if not texts:
            return []
        longest = min(self._model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        # No token is this long, and tokenising takes time also for what is then cut off.
        starts = [text[: 30 * longest] for text in texts]
        return self._model.tokenizer(starts, truncation=True, max_length=longest).input_ids

    def encode(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Returns each text's unit-length embedding, and the mean of the upper half of the layers.

        The last layer is trained to ignore all but the meaning. Tone and style lie below it.
        """
        if not texts:
            embeddings, features = self.encode([""])
            return embeddings[:0], features[:0]
        distinct, places = np.unique(np.array(texts, object), return_inverse=True)
        both = apply(self._encode, self.tokens(distinct.tolist()))[places]
        embeddings, features = np.hsplit(both, [-self._layers.config.hidden_size])
        return embeddings, features

    def _encode(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self._layers(tokens, attention_mask=mask, output_hidden_states=True).hidden_states
        upper = torch.stack(states[len(states) // 2 :]).mean(dim=0)
        passed = {"token_embeddings": states[-1], "attention_mask": mask}
        for module in list(self._model)[1:]:
            passed = module(passed)
        embeddings = nn.functional.normalize(passed["sentence_embedding"].float())
        return torch.hstack([embeddings, mean_of_tokens(upper, mask)])

    def with_head(self, class_count: int) -> Module:
        return _FineTuned(self._layers, class_count)


class _FineTuned(Module):
    """The token embeddings are most of the weights. They are frozen, and not stored again."""

    dtype = FASTEST_DTYPE

    def __init__(self, layers: Any, class_count: int) -> None:
        super().__init__()
        table, width = layers.get_input_embeddings().weight, layers.config.hidden_size
        self.layers = copy.deepcopy(layers, {id(table): table.requires_grad_(False)})
        self.head = nn.Linear(width, class_count)
        self.hyperparameters = Hyperparameters(
            rate=0.03 / width, epochs=2, batch_rows=16, stops_early=False
        )

    def train(self, mode: bool = True) -> Any:
        """Keeps dropout off, because it is slow on a CPU and does not help in two epochs."""
        return super().train(False)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.layers(tokens, attention_mask=mask).last_hidden_state
        logits: Tensor = self.head(mean_of_tokens(states, mask).to(self.head.weight.dtype))
        return logits
