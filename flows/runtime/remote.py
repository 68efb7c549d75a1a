"""What a worker that outlives the run must not keep."""

from functools import lru_cache

from flows.classify.batch import load_scorer
from flows.classify.encoder_batch import load_encoder
from flows.embed.batch import load_projection
from flows.topics.batch import load_topics


@lru_cache(1)
def begin_stage(stage: str) -> None:
    """Once a stage. After a restore, a model's id may stand for another model."""
    for loader in (load_encoder, load_projection, load_scorer, load_topics):
        loader.cache_clear()
