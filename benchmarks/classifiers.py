"""Each classifier that a file gives, through the public commands, beside TF-IDF and LinearSVC.

Scores are of the test split: without repeats of training texts, as `metrics` has them, and whole.
"""

import argparse
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_curve
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sqlalchemy import Connection

from analysis.classifiers.scores import score
from benchmarks import harness
from db.connection import connect, execute
from flows.project.folder import Project

_SHOWN = ("accuracy", "balanced_accuracy", "f1_macro")
_KNOWN = """SELECT c.text, a.label, p.label AS predicted, p.probability, p.is_accepted, c.split,
                   coalesce(c.thread_id, -c.id) AS thread,
                   c.id IN (SELECT id FROM held_out_comments) AS is_unseen
            FROM answers a JOIN comments c ON c.id = a.comment_id
            JOIN public.predictions p USING (comment_id, classifier)
            WHERE classifier = %(name)s AND c.tokens <> '' AND c.deleted_at IS NULL"""


def _with_interval(value: float, low: float | None, high: float | None) -> str:
    return f"{value:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")


def _scores(rows: list[Any], predicted: list[str | None]) -> list[str]:
    classes = sorted({row.label for row in rows})
    truth, indices = (
        np.array([classes.index(label) if label in classes else -1 for label in labels])
        for labels in ([row.label for row in rows], predicted)
    )
    scores = score(classes, truth, indices, np.array([row.thread for row in rows]))
    return [_with_interval(s.value or 0, s.low, s.high) for s in scores if s.name in _SHOWN]


def compare(connection: Connection, name: str, positive: str | None) -> None:
    rows = execute(connection, _KNOWN, name=name).all()
    train, test = ([row for row in rows if row.split == split] for split in ("train", "test"))
    rival = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|[^\w\s]"),
        LinearSVC(C=0.3, class_weight="balanced"),
    )
    rival.fit([row.text for row in train], [row.label for row in train])
    table = []
    for part, subset in {
        "no repeats": [row for row in test if row.is_unseen],
        "whole": test,
    }.items():
        table += [
            ("belowline", part, len(subset), *_scores(subset, [row.predicted for row in subset])),
            (
                "LinearSVC",
                part,
                len(subset),
                *_scores(subset, rival.predict([row.text for row in subset])),
            ),
        ]
    harness.report(f"`{name}`", ["", "test split", "comments", *_SHOWN], *table)
    if positive and (accepted := [row.label == positive for row in test if row.is_accepted]):
        recall = sum(accepted) / sum(row.label == positive for row in test)
        print(f"accepted, whole: precision {np.mean(accepted):.3f}, recall {recall:.3f}")
        chances = [
            (row.probability or 0) * (1 if row.predicted == positive else -1) for row in test
        ]
        precisions, recalls, _ = precision_recall_curve(
            [r.label == positive for r in test], chances
        )
        print(f"best threshold in hindsight: recall {recalls[precisions >= 0.95].max():.3f}")
    others = execute(
        connection,
        """SELECT concat_ws(' ', member, name), value, low, high FROM public.metrics
           WHERE is_current AND subject = %(name)s AND split IN ('train', 'test')
             AND value IS NOT NULL AND (member IS NOT NULL AND name ~ 'accuracy|seconds'
                                        OR name ~ 'roc_auc|calibration|accepted')""",
        name=name,
    )
    print(*(f"{metric}: {_with_interval(*values)}" for metric, *values in others), sep="\n")
    kept = """SELECT settings -> 'members' FROM public.models
              WHERE is_current AND kind = 'classifier' AND subject = %(name)s"""
    print("kept:", *execute(connection, kept, name=name).scalar_one(), flush=True)


def _sample(file: Path, one_in: int, folder: Path) -> Path:
    rows = harness.read_rows(file)
    kept = (row for row in rows if zlib.crc32(str(row["thread_id"]).encode()) % one_in == 0)
    (folder / "sample.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in kept))
    return folder / "sample.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--accept", metavar="LABEL", help="ask for a precision of 0.95 for it")
    parser.add_argument("--neural", nargs="+", default=[], metavar="CLASSIFIER")
    parser.add_argument("--encoder", help="in place of the default one")
    parser.add_argument("--one-in", type=int, metavar="N", help="take every Nth thread")
    arguments = parser.parse_args()
    with harness.scratch() as folder:
        classifiers: dict[str, dict[str, Any]] = {
            name: {"neural": True} for name in arguments.neural
        }
        if arguments.accept:
            precision = {"positive_label": arguments.accept, "min_precision": 0.95}
            classifiers["label"] = classifiers.get("label", {}) | precision
        neural = {"encoder": arguments.encoder} if arguments.encoder else {}
        settings = {"classifiers": classifiers, "neural": neural}
        (folder / "belowline.toml").write_text(tomlkit.dumps(settings))
        file = arguments.file.resolve()
        file = _sample(file, arguments.one_in, folder) if arguments.one_in else file
        print(harness.belowline(folder, "run", file))
        with Project(folder).database() as url, connect(url) as connection:
            names = "SELECT name FROM public.classifiers WHERE model_id IS NOT NULL ORDER BY 1"
            for name in execute(connection, names).scalars().all():
                compare(connection, name, arguments.accept)


if __name__ == "__main__":
    main()
