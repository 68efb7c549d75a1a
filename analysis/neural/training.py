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
from analysis.neural.tensors import DEVICE, Rows, apply, padded

_HEAD_RATE = 1e-3
_WARM_UP = 0.1
# Few labels take more epochs to fill these.
_FEWEST_STEPS = 120
_SHARE_TO_STOP_BY, _PATIENCE = 0.1, 2


class Recipe(NamedTuple):
    rate: float
    epochs: int
    batch_rows: int
    stops_early: bool  # Otherwise the rate falls to zero as the epochs or the time run out.


class Module(nn.Module):
    """From tokens and their mask to logits."""

    recipe: Recipe
    head: nn.Linear
    number_type = torch.float32


def train(build: Callable[[], Module], rows: Rows, targets: Floats, seconds: float) -> bytes:
    """`targets` has each row's weight at its class. The weights come back as safetensors."""
    torch.manual_seed(0)  # Folds start alike, so that their weights can be averaged.
    module, rng = build().to(DEVICE), np.random.default_rng(0)
    for weights in _trainable(module).values():
        weights.data = weights.data.float()
    recipe, order = module.recipe, rng.permutation(len(rows))
    held, taught = np.split(order, [int(len(order) * _SHARE_TO_STOP_BY * recipe.stops_early)])
    steps = math.ceil(len(taught) / recipe.batch_rows)
    epochs = max(recipe.epochs, round(_FEWEST_STEPS / steps))
    step = _stepper(module, rows, targets)
    started, losses, best = monotonic(), list[float](), b""
    for epoch in range(epochs):
        module.train()
        for number, batch in enumerate(_batches(rows, taught, recipe.batch_rows, rng), 1):
            spent = (monotonic() - started) / seconds
            done = min(1, max(spent, (epoch + (number - 0.5) / steps) / epochs))
            step(batch, 1 if recipe.stops_early else min(done / _WARM_UP, 1 - done))
            if done == 1:
                break
        if len(held):
            logits = apply(module.eval(), [rows[place] for place in held.tolist()])
            losses.append(-float(np.vdot(log_softmax(logits, axis=1), targets[held])))
            best = _saved(module) if losses[-1] == min(losses) else best
        if done == 1 or (losses and np.argmin(losses) < len(losses) - _PATIENCE):
            break
    return best or _saved(module)


def scores(build: Callable[[], Module], files: list[bytes], rows: Rows) -> Floats:
    """The mean over the files of weights, centred as the linear members' scores are."""
    module = build()
    module = module.to(DEVICE, module.number_type).eval()
    logits = []
    for file in files:
        weights = load(file)
        with torch.no_grad():
            for name, its in _trainable(module).items():
                its.copy_(weights[name])
        logits.append(apply(module, rows))
    mean: Floats = np.mean(logits, axis=0)
    return mean - mean.mean(axis=1, keepdims=True)


def averaged(files: list[bytes]) -> bytes:
    each = list(map(load, files))
    return save({name: torch.stack([its[name] for its in each]).mean(dim=0) for name in each[0]})


def _stepper(module: Module, rows: Rows, targets: Floats) -> Callable[[Integers, float], None]:
    trainable, rate = _trainable(module), module.recipe.rate
    body = [its for name, its in trainable.items() if not name.startswith("head.")]
    optimiser = torch.optim.AdamW(
        [{"params": body}, {"params": module.head.parameters()}], fused=True
    )
    is_mixed = module.number_type != torch.float32

    def step(batch: Integers, pace: float) -> None:
        for group, its in zip(optimiser.param_groups, (rate, max(rate, _HEAD_RATE)), strict=True):
            group["lr"] = its * pace
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_mixed):
            logits = module(*padded(rows, batch))
        wanted = torch.as_tensor(targets[batch], device=DEVICE)
        nn.functional.cross_entropy(logits.float(), wanted).backward()
        nn.utils.clip_grad_norm_(trainable.values(), 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()

    return step


def _batches(
    rows: Rows, places: Integers, size: int, rng: np.random.Generator
) -> Iterator[Integers]:
    """Of about equal length, in random order."""
    lengths = [len(rows[place]) for place in places.tolist()] * rng.uniform(0.85, 1.15, len(places))
    by_length = places[np.argsort(lengths)]
    return (by_length[at : at + size] for at in rng.permutation(np.arange(0, len(places), size)))


def _trainable(module: Module) -> dict[str, nn.Parameter]:
    return {name: its for name, its in module.named_parameters() if its.requires_grad}


def _saved(module: Module) -> bytes:
    return save({name: its.detach().half().cpu() for name, its in _trainable(module).items()})
