"""Topics against NMF and LDA, by the NPMI of their ten first words on held-out comments."""

import gzip
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from analysis.text.corpus import Corpus, numbered
from analysis.topics.sample import present
from benchmarks import harness
from db.connection import execute
from flows.project.folder import Project

WINDOW, RIVALS_TOPICS = 20, 100


def npmi(topics: Sequence[Sequence[str]], texts: Corpus) -> list[float]:
    """Over sliding windows, with gensim's 1e-12 for a pair that never occurs."""
    words = numbered(sorted({word for topic in topics for word in topic}))
    tokens, lengths = np.append(texts.look_up(words), [-1] * WINDOW), np.diff(texts.bounds)
    left = np.repeat(texts.bounds[1:], lengths) - np.arange(len(texts.tokens))
    starts = np.flatnonzero((left >= WINDOW) | (left == np.repeat(lengths, lengths)))
    steps = np.arange(WINDOW)
    cells = np.where(steps < left[starts, None], tokens[starts[:, None] + steps], -1)
    windows = sparse.csc_array(
        present(cells.ravel(), np.arange(len(starts) + 1) * WINDOW, len(words))
    )
    scores = []
    for topic in topics:
        used = windows[:, [words[word] for word in topic]]
        together = (used.T @ used).toarray().astype(float) / len(starts) + 1e-12
        alone = np.maximum(np.diag(together), 1 / len(starts))
        pairs = np.triu_indices(len(topic), 1)
        lifts = np.log(together / np.outer(alone, alone))
        scores.append(float(np.mean(lifts[pairs] / -np.log(together[pairs]))))
    return scores


def rival(name: str, texts: list[str]) -> tuple[list[list[str]], float]:
    """Its topics, and the largest share of texts that one leads in."""
    vectoriser = CountVectorizer(stop_words="english", min_df=5, max_df=0.45, max_features=10_000)
    counts = vectoriser.fit_transform(texts)
    if name == "NMF":
        model = NMF(RIVALS_TOPICS, init="nndsvd", max_iter=1000, random_state=0)
        weights = model.fit_transform(TfidfTransformer().fit_transform(counts))
    else:
        model = LatentDirichletAllocation(
            RIVALS_TOPICS, max_iter=50, evaluate_every=5, perp_tol=5, n_jobs=-1, random_state=0
        )
        weights = model.fit_transform(counts)
    words = vectoriser.get_feature_names_out()
    topics = [words[np.argsort(-row)[:10]].tolist() for row in model.components_]
    return topics, np.bincount(weights.argmax(axis=1)).max() / len(texts)


def main() -> None:
    rows = harness.read_rows(harness.data_file(__doc__))
    with harness.scratch() as folder, (project := Project(folder)).connection() as connection:

        def ask(query: str) -> list[Any]:
            found = list(execute(connection, query).scalars())
            connection.commit()
            return found

        def load(name: str, part: list[dict[str, Any]]) -> None:
            (folder / name).write_bytes(gzip.compress("\n".join(map(json.dumps, part)).encode(), 1))
            harness.belowline(project.folder, "run", name)

        load("most.jsonl.gz", [row for n, row in enumerate(rows) if n % 21])
        before = set(ask("SELECT id FROM public.topics"))
        load("more.jsonl.gz", rows[::21])
        harness.belowline(folder, "topics", "rebuild")
        kept = before & set(ask("SELECT id FROM public.topics"))
        print(f"With 5% more comments, {len(kept)} of {len(before)} topics keep their id.")

        [lead] = ask(
            """SELECT max(n) / sum(n)::float8 FROM (
                   SELECT count(*) AS n FROM comment_topics JOIN models ON id = model_id
                   WHERE state = 'current' GROUP BY topic_ids[1]) AS leads"""
        )
        ours = ask("SELECT words[:10] FROM public.topics ORDER BY comments DESC"), lead
        seconds = ask("SELECT max(seconds) FROM run_stages WHERE stage = 'topics'")[0]
        train = ask("SELECT text FROM comments JOIN training_comments USING (id)")
        held = Corpus.of_lines(ask("SELECT tokens FROM comments JOIN held_out_comments USING (id)"))
    results = {"belowline": (ours, seconds)}
    results |= {name: harness.timed(partial(rival, name, train)) for name in ("NMF", "LDA")}
    table = []
    for name, ((topics, lead), seconds) in results.items():
        scores = np.array(npmi(topics, held))
        good = int(np.sum(scores >= 0.1))
        table.append((name, len(topics), good, scores[:100].mean(), lead, round(seconds)))
    columns = ["", "topics", "NPMI 0.1 or more", "mean of 100 largest", "largest lead", "seconds"]
    harness.report(f"On {len(held):,} held-out comments", columns, *table)


if __name__ == "__main__":
    main()
