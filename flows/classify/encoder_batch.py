"""Encodes a batch of comments with the sentence encoder."""

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import Floats
from analysis.embeddings.encoder import Encoder
from db.connection import connect
from db.errors import BelowlineError
from db.queries import models, texts
from db.queries.progress import Span
from flows.runtime.model_cache import cached_model


class EncodedBatch(NamedTuple):
    ids: list[int]
    revisions: list[int]
    embeddings: Floats
    features: Floats


def has_extra() -> bool:
    return all(map(find_spec, ("torch", "sentence_transformers")))


def require_extra() -> None:
    if not has_extra():
        raise BelowlineError(
            "Neural members need the extra `neural`. In belowline's own folder, run: "
            'uv tool install --force ".[neural]" (or uv sync --extra neural, or pip install '
            '".[neural]")'
        )


@cached_model
def load_encoder(database_url: str, model_id: int) -> Encoder:
    def read_files() -> dict[str, Any]:
        require_extra()
        with connect(database_url) as connection:
            return models.load(connection, model_id)

    return Encoder(read_files)


def encode_span(database_url: str, model_id: int, span: Span) -> EncodedBatch | None:
    with connect(database_url) as connection:
        rows = [row for row in zip(*texts.in_span(connection, span), strict=True) if row[2]]
    if not rows:
        return None
    ids, revisions, lines = zip(*rows, strict=True)
    both = load_encoder(database_url, model_id).encode(lines)
    return EncodedBatch(list(ids), list(revisions), *(each.astype(np.float16) for each in both))
