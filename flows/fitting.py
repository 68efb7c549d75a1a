"""Fits a candidate for the `outlet` classifier, measures it, and decides whether it is better."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from analysis.arrays import Integers
from analysis.classifiers import stack
from analysis.classifiers.members import KINDS
from analysis.classifiers.sampling import FOLDS, fair_order
from analysis.classifiers.scores import Score, score
from analysis.classifiers.stack import Stack
from analysis.text.corpus import Corpus
from db.queries import models, predictions, progress, texts
from flows.batches.embedding import load_projection
from flows.batches.scoring import load_classifier
from flows.running import Run
from flows.terminal import bar

MAX_HELD_OUT_ROWS = 100_000
_ROWS_AT_ONCE = 10_000


class _Examples(NamedTuple):
    ids: Integers
    labels: Integers
    threads: Integers
    corpus: Corpus


def fit_candidate(run: Run, outlet_sizes: dict[str, int], classes: list[str]) -> models.Model:
    """Stores it with its metrics, and with out-of-fold predictions unless it is declined."""
    connection = run.connection
    embedding = models.latest(connection, "doc2vec", "comments", "current")
    with bar("fitting outlet", len(KINDS) + 2) as advance:
        train = _examples(run, "train", classes)
        candidate, out_of_fold = Stack.fit(
            train.corpus,
            train.labels,
            train.threads,
            {name: outlet_sizes[name] for name in classes},
            load_projection(run.database_url, embedding.id) if embedding else None,
            advance,
        )
        validation = _examples(run, "validation", classes)
        scores = {"validation": _measure(candidate, validation)}
        scores["test"] = _measure(candidate, _examples(run, "test", classes))
        is_worse = _is_worse(run, classes, scores["validation"], validation)
        advance(1)

    model = models.add(
        connection,
        {} if is_worse else candidate.state(),
        run_id=run.id,
        kind="classifier",
        subject="outlet",
        embedding_id=embedding.id if embedding else None,
        revision=progress.latest_revision(connection),
        rows_trained=len(train.ids),
        settings={
            "classes": classes,
            "outlet_sizes": outlet_sizes,
            "folds": FOLDS,
            "members": list(candidate.members),
            "max_rows": {kind: KINDS[kind].max_rows for kind in candidate.features},
        },
    )
    rows = (
        {"split": split, "member": member, **each._asdict()}
        for split, by_member in scores.items()
        for member, its_scores in by_member.items()
        for each in its_scores
    )
    models.add_metrics(connection, run.id, model.id, rows)
    if is_worse:
        models.set_state(connection, model.id, "declined")
    else:
        labels = map(classes.__getitem__, out_of_fold.labels.tolist())
        held = zip(train.ids.tolist(), labels, out_of_fold.probabilities.tolist(), strict=True)
        predictions.save_out_of_fold(connection, model.id, held)
    connection.commit()
    return models.get(connection, model.id)


def _examples(run: Run, split: str, classes: list[str]) -> _Examples:
    ids, labels, threads = texts.outlet_examples(run.connection, split, classes)
    if split == "train":
        rows = fair_order(labels)[: stack.MAX_ROWS]
    else:
        rows = np.sort(np.random.default_rng(0).permutation(len(ids))[:MAX_HELD_OUT_ROWS])
    chunks = (
        ids[rows[start : start + _ROWS_AT_ONCE]] for start in range(0, len(rows), _ROWS_AT_ONCE)
    )
    lines = chain.from_iterable(texts.token_lines(run.connection, chunk) for chunk in chunks)
    return _Examples(ids[rows], labels[rows], threads[rows], Corpus.of_lines(lines))


def _measure(classifier: Stack, examples: _Examples) -> dict[str | None, list[Score]]:
    """All scores of the whole model (None), and each member's balanced accuracy."""
    if not len(examples.ids):
        return {}
    guesses: dict[str | None, list[Integers]] = {name: [] for name in (None, *classifier.members)}
    for part in examples.corpus.parts(_ROWS_AT_ONCE):
        member_scores = classifier.member_scores(part)
        guesses[None].append(classifier.predict(part, member_scores).labels)
        for name, its_scores in member_scores.items():
            guesses[name].append(its_scores.argmax(axis=1))
    return {
        member: [
            each
            for each in score(
                classifier.classes, examples.labels, np.concatenate(parts), examples.threads
            )
            if member is None or each.name == "balanced_accuracy"
        ]
        for member, parts in guesses.items()
    }


def _is_worse(
    run: Run, classes: list[str], scores: dict[str | None, list[Score]], validation: _Examples
) -> bool:
    current = models.latest(run.connection, "classifier", "outlet", "current")
    if current is None or current.settings["classes"] != classes or not scores:
        return False
    rival = _measure(load_classifier(run.database_url, current.id), validation)
    ours, theirs = (
        next(each.value or 0 for each in its[None] if each.name == "balanced_accuracy")
        for its in (scores, rival)
    )
    return ours < theirs
