"""Chooses a night's texts for `embed` or `words`, and stores the model that they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.arrays import State, nest
from analysis.embeddings.nights import Learned, Lines
from db.queries import models, progress, texts, upkeep
from flows.runtime.run import Run
from flows.runtime.wording import counted

MIN_TEXTS = 100
# A model that has come to know this many times the texts it began with is trained afresh.
OUTGROWN_AT = 4
SHARD_ROWS = 100_000


@dataclass(frozen=True)
class TrainingPlan:
    run: Run
    kind: str
    subject: str
    continues: models.Model | None
    revision: int
    new_ids: texts.Ids
    replayed_ids: texts.Ids

    @classmethod
    def make(cls, run: Run, kind: str, subject: str, afresh: bool) -> "TrainingPlan":
        connection = run.connection
        revision = progress.latest_revision(connection)
        afresh |= models.is_tainted(connection, kind)
        model = None if afresh else models.latest(connection, kind, subject, "current")
        if model:
            new = texts.training_ids(connection, after=model.revision)
            if model.rows_trained + len(new) < OUTGROWN_AT * model.settings["first_rows"]:
                old = texts.sample_training_ids(connection, model.revision, len(new), seed=revision)
                return cls(run, kind, subject, model, revision, new, old)
        every = texts.training_ids(connection, after=0)
        return cls(run, kind, subject, None, revision, every, every[:0])

    @property
    def is_worthwhile(self) -> bool:
        return len(self.new_ids) >= (1 if self.continues else MIN_TEXTS)

    @property
    def rows(self) -> int:
        return len(self.new_ids) + len(self.replayed_ids)

    @property
    def seed(self) -> int:
        return self.revision % 2**31

    def learned(self) -> Learned:
        if self.continues is None:
            return Learned()
        return Learned.from_state(models.load(self.run.connection, self.continues.id, "learned/"))

    def shards(self) -> Iterator[Lines]:
        count = -(-self.rows // SHARD_ROWS)
        shuffled = np.random.default_rng(self.seed).permutation(self.new_ids)
        parts = (np.array_split(ids, count) for ids in (shuffled, self.replayed_ids))
        for new, old in zip(*parts, strict=True):
            yield (
                texts.token_lines(self.run.connection, new),
                texts.token_lines(self.run.connection, old),
            )

    def store(self, learned: Learned, settings: Mapping[str, Any], also: State) -> models.Model:
        """Stores the model as a candidate, and does not commit."""
        earlier = self.continues
        return models.add(
            self.run.connection,
            nest("learned", learned.state()) | also,
            run_id=self.run.id,
            kind=self.kind,
            subject=self.subject,
            revision=self.revision,
            rows_trained=len(self.new_ids) + (earlier.rows_trained if earlier else 0),
            settings={
                **settings,
                "vocabulary": learned.known,
                "continues": earlier.id if earlier else None,
                "first_rows": earlier.settings["first_rows"] if earlier else len(self.new_ids),
            },
        )

    def describe(self, name: str) -> str:
        verb = "updated" if self.continues else "trained"
        return f"{verb} {name} with {counted(len(self.new_ids), 'text')}"

    def what_is_needed(self, name: str) -> str:
        need = f"{name} needs {MIN_TEXTS} different training comments with words in common"
        return f"{need}; there are {len(self.new_ids):,} so far"


def publish(run: Run, model: models.Model, *rewritten_tables: str) -> None:
    """Commits the switch to this model, and frees the space of what it replaces."""
    models.publish(run.connection, model)
    models.prune(run.connection)
    upkeep.analyse(run.connection, "models")  # Most views are planned by its few rows.
    upkeep.vacuum(run.connection, "model_chunks", *rewritten_tables)
