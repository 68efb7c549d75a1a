"""Makes batches of token numbers, on the fastest device and in its fastest number type."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from analysis.arrays import Floats, Integers

TokenRows = Sequence[Sequence[int]]

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HAS_BFLOAT16 = (
    torch.cuda.is_bf16_supported(including_emulation=False)
    if DEVICE.type == "cuda"
    else any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
)
FASTEST_DTYPE = torch.bfloat16 if _HAS_BFLOAT16 else torch.float32
# On a CPU, a batch that fits the cache is the quickest.
_TOKENS_AT_ONCE = 32_768 if DEVICE.type == "cuda" else 2048


def padded(rows: TokenRows, places: Integers) -> tuple[Tensor, Tensor]:
    """Returns the tokens, and a mask that is false for padding."""
    batch = [torch.as_tensor(rows[place], dtype=torch.long) for place in places.tolist()]
    tokens = pad_sequence(batch, batch_first=True, padding_value=-1).to(DEVICE)
    return tokens.clamp(min=0), tokens >= 0


def apply(function: Callable[[Tensor, Tensor], Tensor], rows: TokenRows) -> Floats:
    """Batches rows of similar length together, so that little time goes into padding."""
    lengths = np.fromiter(map(len, rows), int, len(rows))
    order = np.argsort(-lengths, kind="stable")
    with torch.inference_mode():
        parts = [function(*padded(rows, batch)).float().cpu() for batch in _batches(order, lengths)]
    return torch.cat(parts).numpy()[np.argsort(order)]


def mean_of_tokens(states: Tensor, mask: Tensor) -> Tensor:
    return (states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _batches(longest_first: Integers, lengths: Integers) -> Iterator[Integers]:
    while len(longest_first):
        size = max(1, _TOKENS_AT_ONCE // int(lengths[longest_first[0]]))
        yield longest_first[:size]
        longest_first = longest_first[size:]
