"""The label queue against random order, simulated, with one class thinned out to 8%."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from analysis.arrays import Floats, Integers
from analysis.classifiers.inputs import Comments, Embeddings, TrainingSet
from analysis.classifiers.picker import Picker
from analysis.classifiers.stacking import fit_stack
from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.cleaning import readable
from analysis.text.corpus import Corpus
from benchmarks import harness
from flows.classify.queueing import EVERY_NTH_IS_RANDOM

BUDGETS = (120, 240, 480, 960)
_DRAWS, _STEP = 4, 12


def thinned(rows: list[dict[str, str]], split: str, rare: str) -> tuple[list[str], Integers]:
    cleaned = ((readable(row["text"], str), row) for row in rows if row["split"] == split)
    is_rare = {clean.tokens: row["label"] == rare for clean, row in cleaned if clean}
    lines = [line for line in is_rare if not is_rare[line]]
    rare_lines = np.random.default_rng(0).permutation([line for line in is_rare if is_rare[line]])
    lines += rare_lines[: len(lines) * 8 // 92].tolist()
    return lines, np.array([is_rare[line] for line in lines], int)


def order_of_queue(picker: Picker, truth: Integers, random_order: Integers) -> Integers:
    labels, order = np.full(len(truth), -1), list[int]()
    while len(order) < BUDGETS[-1]:
        picks = picker.rank(labels, 2, _STEP - _STEP // EVERY_NTH_IS_RANDOM)
        labels[picks] = truth[picks]
        draws = random_order[labels[random_order] < 0][: _STEP - len(picks)]
        labels[draws] = truth[draws]
        order += [*picks, *draws]
    return np.array(order)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="with `label` and `split`, as .jsonl.gz")
    parser.add_argument("label", help="the class to make rare")
    arguments = parser.parse_args()
    rows = harness.read_rows(arguments.file)
    lines, truth = thinned(rows, "train", arguments.label)
    test_lines, test_truth = thinned(rows, "test", arguments.label)
    pool, test = Comments(Corpus.of_lines(lines)), Comments(Corpus.of_lines(test_lines))
    embedded = doc2vec.update(Learned(), [(lines, [])], workers=2)
    embeddings = Embeddings(embedded[1] if embedded else None)
    picker, everyone = Picker(pool.texts, embeddings.doc2vec), np.arange(len(truth))

    def scores(order: Integers) -> Floats:
        found = []
        for budget in BUDGETS:
            labels = np.where(np.isin(everyone, order[:budget]), truth, -1)
            training = TrainingSet(pool, ["", "rare"], labels, everyone, everyone < 0)
            chances = fit_stack(training, embeddings).model_.predict(test).probabilities[:, 1]
            found.append(average_precision_score(test_truth, chances))
        return np.array(found)

    orders = [np.random.default_rng(seed).permutation(everyone) for seed in range(_DRAWS)]
    at_random = np.mean([scores(order) for order in orders], axis=0)
    queued = np.mean([scores(order_of_queue(picker, truth, order)) for order in orders], axis=0)
    harness.report(
        f"Average precision, mean of {_DRAWS} draws",
        ["labels", "random order", "queue"],
        *zip(BUDGETS, at_random, queued, strict=True),
    )


if __name__ == "__main__":
    main()
