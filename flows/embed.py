"""embed: updates Doc2Vec with the new training comments, and stores a vector for each comment."""

from functools import partial
from typing import Any

import numpy as np
from prefect import State, flow

from analysis.arrays import nest
from analysis.embeddings import doc2vec
from analysis.embeddings.projection import Projection
from analysis.text.corpus import Corpus
from db.queries import models, progress, texts, vectors
from flows.batches.embedding import embed_span
from flows.batches.pool import cores, in_order
from flows.parameters import Retrain
from flows.running import IDLE, Outcome, Run, as_stage
from flows.terminal import bar
from flows.wording import counted

MIN_COMMENTS = 100
# A model that has come to know this many times the comments it began with is trained afresh.
OUTGROWN_AT = 4
MAX_DRIFT = 0.1
SHARD_ROWS = 100_000
BATCH_ROWS = 20_000
_DRIFT_SAMPLE = 1000


@flow(name="embed")
def embed(retrain: Retrain = False) -> State[Any]:
    """Updates Doc2Vec with what is new, and gives new and edited comments their vectors."""
    return as_stage("embed", lambda run: _embed(run, retrain))


def _embed(run: Run, retrain: bool) -> Outcome:
    connection = run.connection
    model = models.latest(connection, "doc2vec", "comments", "current")
    new_ids = texts.training_ids(connection, after=model.revision if model else 0)
    continued = model
    if model and (
        retrain or model.rows_trained + len(new_ids) >= OUTGROWN_AT * model.settings["first_rows"]
    ):
        continued, new_ids = None, texts.training_ids(connection, after=0)

    done = []
    if len(new_ids) >= (1 if continued else MIN_COMMENTS) and (
        trained := _train(run, continued, new_ids)
    ):
        model = trained
        done.append(
            f"{'updated' if continued else 'trained'} Doc2Vec with "
            f"{counted(len(new_ids), 'comment')}"
        )
    if model is None:
        need = f"Doc2Vec needs {MIN_COMMENTS} different training comments with words in common"
        return Outcome(f"{need}; there are {len(new_ids):,} so far", "skipped")

    backlog = progress.comments_past(connection, "embed", BATCH_ROWS)
    if not backlog.rows and not done:
        return IDLE
    stored = 0
    with bar("embedding", len(backlog.spans)) as advance:
        for span, batch in in_order(partial(embed_span, run.database_url, model.id), backlog.spans):
            stored += vectors.save(connection, model.id, *batch)
            progress.advance(connection, "embed", span.until)
            connection.commit()
            advance(1)
    return Outcome(
        ", ".join([*done, f"stored {counted(stored, 'vector')}"]),
        rows_in=backlog.rows,
        rows_out=stored,
    )


def _train(run: Run, previous: models.Model | None, new_ids: texts.Ids) -> models.Model | None:
    """Old comments are replayed beside the new ones, so that what they taught is not forgotten."""
    connection = run.connection
    revision = progress.latest_revision(connection)
    learned, replayed = doc2vec.Learned(), new_ids[:0]
    if previous:
        learned = doc2vec.Learned(**models.load(connection, previous.id, "learned/"))
        replayed = texts.sample_training_ids(
            connection, previous.revision, len(new_ids), seed=revision
        )

    rows = len(new_ids) + len(replayed)
    shard_count = -(-rows // SHARD_ROWS)
    shuffled = np.random.default_rng(revision).permutation(new_ids)
    shards = (
        (texts.token_lines(connection, new), texts.token_lines(connection, old))
        for new, old in zip(
            np.array_split(shuffled, shard_count),
            np.array_split(replayed, shard_count),
            strict=True,
        )
    )
    with bar("training Doc2Vec", rows) as advance:
        result = doc2vec.update(learned, shards, cores(), seed=revision % 2**31, advance=advance)
    if result is None:
        return None
    learned, projection = result

    model = models.add(
        connection,
        nest("learned", learned.state()) | nest("projection", projection.state()),
        run_id=run.id,
        kind="doc2vec",
        subject="comments",
        revision=revision,
        rows_trained=len(new_ids) + (previous.rows_trained if previous else 0),
        settings=doc2vec.GENSIM_SETTINGS
        | {
            "vocabulary": len(projection.words),
            "continues": previous.id if previous else None,
            "first_rows": previous.settings["first_rows"] if previous else len(new_ids),
        },
    )
    _check_drift(run, model, projection)
    models.publish(connection, model)
    models.prune(connection)
    connection.commit()
    return model


def _check_drift(run: Run, model: models.Model, projection: Projection) -> None:
    """Once stored vectors are too far from what the model makes now, all of them are redone."""
    lines, stored = vectors.sample(run.connection, _DRIFT_SAMPLE, seed=model.id)
    if lines:
        drift = 1 - float(np.sum(stored * projection.vectors(Corpus.of_lines(lines))) / len(lines))
        models.add_metrics(
            run.connection, run.id, model.id, [{"name": "drift", "value": drift, "n": len(lines)}]
        )
        if drift > MAX_DRIFT:
            progress.advance(run.connection, "embed", 0)
