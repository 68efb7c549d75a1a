"""Trains any of the networks within a time limit, and scores with its weights."""

import math
from collections.abc import Callable, Iterator
from time import monotonic
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load, save
from scipy.special import log_softmax
from torch import nn

from analysis.arrays import Floats, Integers
from analysis.neural.tensors import DEVICE, TokenRows, apply, padded

_HEAD_RATE = 1e-3
_WARM_UP = 0.1
# With few labels, epochs are added until there are this many steps.
_FEWEST_STEPS = 120
_EARLY_STOPPING_SHARE, _PATIENCE = 0.1, 2


class Hyperparameters(NamedTuple):
    rate: float
    epochs: int
    batch_rows: int
    stops_early: bool  # Otherwise the rate falls to zero as the epochs or the time run out.


class Module(nn.Module):
    """Maps tokens and their mask to logits."""

    hyperparameters: Hyperparameters
    head: nn.Linear
    dtype = torch.float32


def train(build: Callable[[], Module], rows: TokenRows, targets: Floats, seconds: float) -> bytes:
    """`targets` has each row's weight at its class. The weights come back as safetensors."""
    torch.manual_seed(0)  # Folds start alike, so that their weights can be averaged.
    module, rng = build().to(DEVICE), np.random.default_rng(0)
    for weights in _trainable(module).values():
        weights.data = weights.data.float()
    plan, order = module.hyperparameters, rng.permutation(len(rows))
    held_out_count = int(len(order) * _EARLY_STOPPING_SHARE) if plan.stops_early else 0
    held_out, trained_on = np.split(order, [held_out_count])
    steps = math.ceil(len(trained_on) / plan.batch_rows)
    epochs = max(plan.epochs, round(_FEWEST_STEPS / steps))
    step = _stepper(module, rows, targets)
    started, losses, best = monotonic(), list[float](), b""
    for epoch in range(epochs):
        module.train()
        for number, batch in enumerate(_batches(rows, trained_on, plan.batch_rows, rng), 1):
            spent = (monotonic() - started) / seconds
            done = min(1, max(spent, (epoch + (number - 0.5) / steps) / epochs))
            step(batch, 1 if plan.stops_early else min(done / _WARM_UP, 1 - done))
            if done == 1:
                break
        if len(held_out):
            logits = apply(module.eval(), [rows[place] for place in held_out.tolist()])
            losses.append(-float(np.vdot(log_softmax(logits, axis=1), targets[held_out])))
            best = _saved(module) if losses[-1] == min(losses) else best
        if done == 1 or (losses and np.argmin(losses) < len(losses) - _PATIENCE):
            break
    return best or _saved(module)


def scores(build: Callable[[], Module], files: list[bytes], rows: TokenRows) -> Floats:
    """Averages over the files of weights, and centres the scores as the linear members do."""
    module = build()
    module = module.to(DEVICE, module.dtype).eval()
    logits = []
    for file in files:
        weights = load(file)
        with torch.no_grad():
            for name, parameter in _trainable(module).items():
                parameter.copy_(weights[name])
        logits.append(apply(module, rows))
    mean: Floats = np.mean(logits, axis=0)
    return mean - mean.mean(axis=1, keepdims=True)


def averaged(files: list[bytes]) -> bytes:
    folds = list(map(load, files))
    return save({name: torch.stack([f[name] for f in folds]).mean(dim=0) for name in folds[0]})


def _stepper(module: Module, rows: TokenRows, targets: Floats) -> Callable[[Integers, float], None]:
    trainable, rate = _trainable(module), module.hyperparameters.rate
    body = [weights for name, weights in trainable.items() if not name.startswith("head.")]
    optimiser = torch.optim.AdamW(
        [{"params": body}, {"params": module.head.parameters()}], fused=True
    )
    is_mixed = module.dtype != torch.float32

    def step(batch: Integers, rate_factor: float) -> None:
        for group, peak in zip(optimiser.param_groups, (rate, max(rate, _HEAD_RATE)), strict=True):
            group["lr"] = peak * rate_factor
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_mixed):
            logits = module(*padded(rows, batch))
        wanted = torch.as_tensor(targets[batch], device=DEVICE)
        nn.functional.cross_entropy(logits.float(), wanted).backward()
        nn.utils.clip_grad_norm_(trainable.values(), 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()

    return step


def _batches(
    rows: TokenRows, places: Integers, size: int, rng: np.random.Generator
) -> Iterator[Integers]:
    """Yields batches whose rows have about equal length, in random order."""
    lengths = [len(rows[place]) for place in places.tolist()] * rng.uniform(0.85, 1.15, len(places))
    by_length = places[np.argsort(lengths)]
    return (by_length[at : at + size] for at in rng.permutation(np.arange(0, len(places), size)))


def _trainable(module: Module) -> dict[str, nn.Parameter]:
    return {name: weights for name, weights in module.named_parameters() if weights.requires_grad}


def _saved(module: Module) -> bytes:
    return save({name: w.detach().half().cpu() for name, w in _trainable(module).items()})
