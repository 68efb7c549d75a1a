"""Copies the sentence encoder into Postgres once, and has it encode each comment once."""

import time
from functools import partial
from pathlib import Path

from analysis.embeddings.encoder import Encoder
from db.errors import BelowlineError, first_line
from db.queries import models, progress, sentences, upkeep
from flows.classify.encoder_batch import EncodedBatch, encode_span, require_extra
from flows.runtime.batch_runner import work_through
from flows.runtime.run import Outcome, Run
from flows.runtime.terminal import bar
from flows.runtime.training_plan import publish

BATCH_ROWS = 4000


def current_encoder(run: Run) -> models.Model:
    """Returns the encoder that the settings name, once it has encoded all comments."""
    require_extra()
    name = run.settings.neural.encoder
    model = models.latest(run.connection, "encoder", "sentences", "current")
    if model is None or model.settings["name"] != name:
        model = _store(run, name)
    encode_backlog(run, model.id)
    return model


def refresh_encoder(run: Run) -> Outcome:
    """Stored vectors are either complete or gone, so that a search misses no comment."""
    model_id = models.current_id(run.connection, "encoder")
    if run.settings.neural.search:
        current_encoder(run)
    elif model_id and any(table.neural for table in run.settings.classifiers.values()):
        encode_backlog(run, model_id)
    elif model_id:
        models.set_state(run.connection, model_id, "retired")
        upkeep.clear(run.connection, "sentence_vectors")
        models.prune(run.connection)
    run.connection.commit()
    return Outcome("the sentence vectors are up to date", is_idle=True)


def _store(run: Run, name: str) -> models.Model:
    with bar(f"fetching {name}"):
        files = _fetch(name, run.project.folder / Path(name).expanduser())
    model = models.add(
        run.connection,
        files,
        run_id=run.id,
        kind="encoder",
        subject="sentences",
        revision=0,
        rows_trained=0,
        settings={"name": name},
    )
    upkeep.clear(run.connection, "sentence_vectors")
    publish(run, model)
    return model


def _fetch(name: str, folder: Path) -> dict[str, bytes]:
    from analysis.neural.transformer import fetch

    try:
        files = fetch(str(folder) if folder.is_dir() else name)
        Encoder(lambda: files).encode(["A trial ."])
    except Exception as error:  # The hub's client and each architecture raise their own kinds.
        raise BelowlineError(
            f"The encoder {name!r} could not be {'read' if folder.is_dir() else 'downloaded'} "
            f"({first_line(error)[:200]}). Any current model stays. Check the connection, or set "
            "neural.encoder to the hub id or folder of a transformer with safetensors weights."
        ) from None
    return files


def encode_backlog(run: Run, model_id: int) -> None:
    def save(encoded: EncodedBatch | None) -> None:
        if encoded:
            sentences.save(run.connection, model_id, *encoded)

    step, start = f"encode {model_id}", time.perf_counter()
    backlog = progress.comments_past(run.connection, step, BATCH_ROWS)
    batch = partial(encode_span, run.database_url, model_id)
    if work_through(run, step, "encoding", backlog, batch, save):
        cost = {"name": "seconds", "value": time.perf_counter() - start, "n": backlog.rows}
        models.add_metrics(run.connection, run.id, model_id, [cost])
        upkeep.refresh_statistics(run.connection, "sentence_vectors", backlog.rows)
        run.connection.commit()
