"""The types that models are made of and stored as."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
# NumPy arrays and JSON values, by name. Unlike a pickle, these outlive library upgrades.
State = dict[str, Any]


def fields_of(model: Any) -> State:
    """Returns a dataclass's fields, without the copies that `asdict` would make."""
    return {field.name: getattr(model, field.name) for field in fields(model)}


def nest(prefix: str, state: State) -> State:
    return {f"{prefix}/{name}": value for name, value in state.items()}


def unnest(prefix: str, state: State) -> State:
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in state.items() if name.startswith(start)}
