"""How much comment vectors know: of the outlet, and of the thread."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler, normalize

from analysis.arrays import Floats
from analysis.text.cleaning import clean_text
from analysis.text.splits import split_of


class Text(NamedTuple):
    outlet: str
    thread: str
    line: str


def split_texts(rows: list[dict[str, str]]) -> tuple[list[Text], list[Text]]:
    """Training and test texts as belowline cleans and splits them, shuffled, without repeats."""
    by_split: dict[str, dict[int, Text]] = defaultdict(dict)
    for row in rows:
        if (clean := clean_text(row["text"], str)) and clean.tokens:
            split = split_of(row["outlet"].casefold(), row["thread_id"], None)
            by_split[split].setdefault(
                clean.text_key, Text(row["outlet"], row["thread_id"], clean.tokens)
            )
    train = list(by_split["train"].values())
    test = [text for key, text in by_split["test"].items() if key not in by_split["train"]]
    rng = np.random.default_rng(0)
    return [train[i] for i in rng.permutation(len(train))], [
        test[i] for i in rng.permutation(len(test))
    ]


def capped(texts: list[Text], most_an_outlet: int) -> list[Text]:
    seen: dict[str, int] = defaultdict(int)
    kept = []
    for text in texts:
        seen[text.outlet] += 1
        if seen[text.outlet] <= most_an_outlet:
            kept.append(text)
    return kept


def balanced_accuracy(truth: Sequence[str], predicted: Sequence[str]) -> float:
    with warnings.catch_warnings(action="ignore"):  # "No label" is not among the true ones.
        return float(balanced_accuracy_score(truth, predicted))


def outlet_accuracy(train: list[Text], known: Floats, test: list[Text], unseen: Floats) -> float:
    model = make_pipeline(
        Normalizer(),
        StandardScaler(),
        LogisticRegression(C=0.01, class_weight="balanced", max_iter=300),
    ).fit(known, [text.outlet for text in train])
    return balanced_accuracy([text.outlet for text in test], model.predict(unseen))


def same_thread_share(texts: list[Text], vectors: Floats, queries: int = 2000) -> float:
    """Among each text's ten nearest."""
    vectors = normalize(vectors)
    threads = np.unique([f"{text.outlet} {text.thread}" for text in texts], return_inverse=True)[1]
    cosines = vectors[:queries] @ vectors.T
    np.fill_diagonal(cosines, -2)
    nearest = np.argpartition(-cosines, 10, axis=1)[:, :10]
    return float(np.mean(threads[nearest] == threads[: len(nearest), None]))
