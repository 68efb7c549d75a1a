"""What a worker that outlives the run must not keep."""

from functools import lru_cache

from flows.batches.assigning import load_topics
from flows.batches.embedding import load_projection
from flows.batches.encoding import load_encoder
from flows.batches.scoring import load_scorer


@lru_cache(1)
def begin_stage(stage: str) -> None:
    """Once a stage. After a restore, a model's id may stand for another model."""
    for loader in (load_encoder, load_projection, load_scorer, load_topics):
        loader.cache_clear()
