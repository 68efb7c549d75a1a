"""Builds a new version of the topics, in which those that are known keep their id and name."""

from collections import Counter
from typing import Any

import numpy as np

from analysis.arrays import nest
from analysis.text.corpus import Corpus
from analysis.topics.building import Topic, build
from analysis.topics.communities import Known
from analysis.topics.naming import name_for
from analysis.topics.sample import Sample
from db.queries import models, progress, topics, words
from flows.runtime.run import Run
from flows.topics.batch import load_topics

_NEWEST_TEXTS, _OTHER_TEXTS = 20_000, 150_000
_MOST_CHARACTERS = 60_000_000
_TEXTS_AT_ONCE = 5000
# A language's stop words are left out if it has this share of the texts whose language is known.
_LEAST_LANGUAGE_SHARE = 0.01


def build_candidate(run: Run, current: models.Model | None) -> models.Model | None:
    """Returns None if no topic is found."""
    connection = run.connection
    vectors, dropped = words.vectors(connection), topics.dropped_words(connection)
    ids, sample = _sample(run, dropped)
    known = {topic.id: topic for topic in topics.known(connection)}
    earlier = load_topics(run.database_url, current.id)[0] if current else None
    recognisable = [Known(t.id, t.words, t.is_curated) for t in known.values() if t.words]
    if not vectors or not (built := build(sample, vectors, earlier, recognisable)):
        return None

    def described(topic: Topic) -> dict[str, Any]:
        name = known[topic.id].name if topic.id else ""
        parts = set(name.split(", "))
        # A name stays for as long as it says something about its topic.
        if not (parts <= built[0].vocabulary.keys() and parts & set(topic.words)):
            name = name_for(topic.words)
        return {
            "id": topic.id or topics.add(connection, name),
            "name": name,
            "words": topic.words,
            "coherence": topic.coherence,
            "example_ids": [ids[row] for row in topic.examples],
            "is_new": topic.id is None and current is not None,
            **dict(zip("xy", topic.place, strict=True)),
        }

    return models.add(
        connection,
        nest("model", built[0].state()) | {"topics": list(map(described, built[1]))},
        run_id=run.id,
        kind="topics",
        subject="topics",
        revision=progress.latest_revision(connection),
        rows_trained=len(ids),
        settings={
            "training_comments": topics.training_count(connection, after=0),
            "vocabulary": len(sample.words),
            "dropped_words": dropped,
        },
    )


def _sample(run: Run, dropped: list[str]) -> tuple[list[int], Sample]:
    drawn, rows = topics.sample_ids(run.connection, _NEWEST_TEXTS, _OTHER_TEXTS), list[Any]()
    characters = 0
    while drawn and characters < _MOST_CHARACTERS:
        part, drawn = topics.texts(run.connection, drawn[:_TEXTS_AT_ONCE]), drawn[_TEXTS_AT_ONCE:]
        rows += part
        characters += sum(len(row[1]) for row in part)
    ids, lines, threads, spoken = ([row[column] for row in rows] for column in range(4))
    counts = Counter(filter(None, spoken))
    languages = {
        "en",
        *(k for k, n in counts.items() if n >= _LEAST_LANGUAGE_SHARE * counts.total()),
    }
    return ids, Sample.of(Corpus.of_lines(lines), np.array(threads, int), languages, set(dropped))
