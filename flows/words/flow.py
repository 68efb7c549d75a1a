"""The flow `words`, which also builds the index for full-text search."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import State, flow

from analysis.embeddings import fasttext, pretrained
from analysis.embeddings.nights import Learned
from db.errors import BelowlineError
from db.queries import models, progress, search, upkeep
from db.queries import words as stored_words
from flows.runtime.batch_runner import work_through
from flows.runtime.orchestration import as_stage
from flows.runtime.parameters import Retrain
from flows.runtime.pool import cores
from flows.runtime.run import IDLE, Outcome, Run
from flows.runtime.terminal import bar
from flows.runtime.training_plan import TrainingPlan, publish
from flows.runtime.wording import counted
from flows.words.batch import count_span, count_words
from flows.words.pending import has_other_pretrained_vectors

# Batches are large, because each writes a row for every word in it.
BATCH_ROWS = 120_000


@flow(name="words")
def words(retrain: Retrain = False) -> State[Any]:
    """Updates the word vectors with what is new, and counts the words of each outlet."""
    return as_stage("words", lambda run: _words(run, retrain))


def _words(run: Run, retrain: bool) -> Outcome:
    comments = _count(run)
    with bar("indexing words"):
        search.ensure_index(run.connection)
    run.connection.commit()

    afresh = retrain or has_other_pretrained_vectors(run)
    plan = TrainingPlan.make(run, "fasttext", "words", afresh)
    vocabulary = _train(run, plan) if plan.is_worthwhile else 0
    if models.retire_tainted(run.connection, "fasttext"):
        upkeep.clear(run.connection, "word_vectors", "word_pieces")
    if models.latest(run.connection, "fasttext", "words", "current") is None:
        return Outcome(plan.what_is_needed("FastText"), "skipped", comments)
    progress.advance(run.connection, "words", plan.revision)
    if not comments and not vocabulary:
        return IDLE
    done = [plan.describe("FastText")] if vocabulary else []
    message = ", ".join([*done, f"counted the words of {counted(comments, 'comment')}"])
    return Outcome(message, rows_in=comments, rows_out=vocabulary)


def _count(run: Run) -> int:
    connection = run.connection
    stored_words.add_usage(
        connection, count_words(stored_words.take_replaced_lines(connection), sign=-1)
    )
    backlog = progress.comments_past(connection, "word counts", BATCH_ROWS)
    batch, save = partial(count_span, run.database_url), partial(stored_words.add_usage, connection)
    work_through(run, "word counts", "counting words", backlog, batch, save)
    upkeep.refresh_statistics(connection, "word_counts", backlog.rows)
    return backlog.rows


def _train(run: Run, plan: TrainingPlan) -> int:
    """Returns how many words have a vector now, or 0 if nothing could be learned."""
    start = run.settings.words.pretrained
    before = _pretrained(start) if start and not plan.continues else plan.learned()
    with bar("training FastText", plan.rows) as advance:
        result = fasttext.update(before, plan.shards(), cores(), plan.seed, advance)
    if result is None:
        return 0
    learned, whole_words, pieces = result
    model = plan.store(learned, fasttext.SETTINGS | {"pretrained": start and start.name}, {})
    stored_words.replace_vectors(run.connection, "word_vectors", *whole_words)
    stored_words.replace_vectors(run.connection, "word_pieces", *pieces)
    publish(run, model, "word_vectors", "word_pieces")
    return len(whole_words.words)


def _pretrained(path: Path) -> Learned:
    try:
        with bar(f"reading {path.name}"):
            return pretrained.starting_point(path)
    except (OSError, ValueError, EOFError) as error:
        raise BelowlineError(
            f"The word vectors in {path} could not be read: {str(error)[:200]}\n"
            "words.pretrained takes word2vec's or GloVe's text format, or word2vec's .bin."
        ) from error
