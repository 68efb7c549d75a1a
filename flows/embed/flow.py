"""The flow `embed`, which redoes all vectors once they have drifted too far."""

from functools import partial
from typing import Any

import numpy as np
from prefect import State, flow

from analysis.arrays import nest
from analysis.embeddings import doc2vec
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus
from db.queries import models, progress, upkeep, vectors
from flows.embed.batch import Vectors, embed_span
from flows.runtime.batch_runner import work_through
from flows.runtime.orchestration import as_stage
from flows.runtime.parameters import Retrain
from flows.runtime.pool import cores
from flows.runtime.run import IDLE, Outcome, Run
from flows.runtime.terminal import bar
from flows.runtime.training_plan import TrainingPlan, publish
from flows.runtime.wording import counted

MAX_DRIFT = 0.1
BATCH_ROWS = 20_000
_DRIFT_SAMPLE = 1000


@flow(name="embed")
def embed(retrain: Retrain = False) -> State[Any]:
    """Updates Doc2Vec with what is new, and gives new and edited comments their vectors."""
    return as_stage("embed", lambda run: _embed(run, retrain))


def _embed(run: Run, retrain: bool) -> Outcome:
    plan = TrainingPlan.make(run, "doc2vec", "comments", afresh=retrain)
    done = [plan.describe("Doc2Vec")] if plan.is_worthwhile and _train(run, plan) else []
    if models.retire_tainted(run.connection, "doc2vec"):
        upkeep.clear(run.connection, "comment_vectors")
    model = models.latest(run.connection, "doc2vec", "comments", "current")
    if model is None:
        return Outcome(plan.what_is_needed("Doc2Vec"), "skipped")
    backlog = progress.comments_past(run.connection, "vectors", BATCH_ROWS)
    stored = _store_vectors(run, model, backlog)
    progress.advance(run.connection, "embed", plan.revision)
    if not backlog.rows and not done:
        return IDLE
    message = ", ".join([*done, f"stored {counted(stored, 'vector')}"])
    return Outcome(message, rows_in=backlog.rows, rows_out=stored)


def _train(run: Run, plan: TrainingPlan) -> bool:
    with bar("training Doc2Vec", plan.rows) as advance:
        result = doc2vec.update(plan.learned(), plan.shards(), cores(), plan.seed, advance)
    if result is None:
        return False
    learned, projection = result
    model = plan.store(learned, doc2vec.SETTINGS, nest("projection", projection.state()))
    # Once stored vectors are too far from what the model makes now, all of them are redone.
    if _drift(run, model, projection) > MAX_DRIFT or plan.continues is None:
        progress.advance(run.connection, "vectors", 0)
    publish(run, model)
    return True


def _drift(run: Run, model: models.Model, projection: Projection) -> float:
    lines, stored = vectors.sample(run.connection, _DRIFT_SAMPLE, seed=model.id)
    if not lines:
        return 0
    drift = 1 - float(np.sum(stored * projection.vectors(Corpus.of_lines(lines))) / len(lines))
    metric = {"name": "drift", "value": drift, "n": len(lines)}
    models.add_metrics(run.connection, run.id, model.id, [metric])
    return drift


def _store_vectors(run: Run, model: models.Model, backlog: progress.Backlog) -> int:
    connection = run.connection
    is_refresh = vectors.rough_count(connection) and not progress.position(connection, "vectors")
    vectors.make_way_for(connection, backlog.rows)
    connection.commit()
    batch = partial(embed_span, run.database_url, model.id)

    def save(found: Vectors) -> int:
        return vectors.save(connection, model.id, *found)

    stored = sum(work_through(run, "vectors", "embedding", backlog, batch, save))
    if is_refresh:
        upkeep.vacuum(connection, "comment_vectors")
    with bar("indexing vectors"):
        vectors.ensure_index(connection)
    upkeep.refresh_statistics(connection, "comment_vectors", stored)
    return stored
