"""Word vectors and search, measured through SQL on the project in the working folder."""

import random
import string
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from sqlalchemy import Connection

from benchmarks import harness
from db.connection import connect, driver, execute
from flows.project.folder import Project

_QUERIES = 200


def stored(connection: Connection, table: str, key: str) -> tuple[list[Any], Any]:
    query = f"SELECT {key}, halfvec_send(embedding) FROM {table}"
    rows = driver(connection).execute(query, binary=True).fetchall()
    vectors = np.array([np.frombuffer(row[1], ">f2", offset=4) for row in rows], np.float32)
    return [row[0] for row in rows], vectors


def compare_word_vectors(connection: Connection, recipe_file: Path) -> None:
    """On the words that both know. Analogies are among the 15,000 commonest."""
    theirs = KeyedVectors.load_word2vec_format(recipe_file, binary=True)
    words, vectors = stored(connection, "word_vectors", "word")
    ours = KeyedVectors(vectors.shape[1])
    ours.add_vectors(words, vectors)
    shared = [word for word in theirs.index_to_key if word in ours]
    rows = []
    for name, model in (("recipe", theirs), ("belowline", ours)):
        model = model.vectors_for_all(shared)
        analogies = model.evaluate_word_analogies(datapath("questions-words.txt"), 15_000)[0]
        rows.append(
            (name, analogies, float(model.evaluate_word_pairs(datapath("wordsim353.tsv"))[1][0]))
        )
    harness.report("Word vectors", ["", "questions-words", "wordsim353"], *rows)


def typo(word: str, rng: random.Random) -> str:
    i, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    wrong, extra, missing = (
        word[:i] + letter + word[i + 1 :],
        word[:i] + letter + word[i:],
        word[:i] + word[i + 1 :],
    )
    return found if (found := rng.choice([wrong, extra, missing])) != word else typo(word, rng)


def time_lookups(connection: Connection) -> None:
    rng = random.Random(0)
    rows = []
    for function, table, key in [
        ("similar_comments", "comment_vectors", "comment_id"),
        ("similar_words", "word_vectors", "word"),
    ]:
        keys, vectors = stored(connection, table, key)
        query = f"SELECT {key} FROM public.{function}(%(wanted)s, 10)"
        place = {each: row for row, each in enumerate(keys)}
        found, seconds = [], []
        for row in rng.sample(range(len(keys)), _QUERIES):
            answer, taken = _ask(connection, query, keys[row])
            cosines = vectors @ vectors[row]
            cosines[row] = -2
            # Duplicates tie, so any that is as near as the tenth counts.
            tenth = np.partition(cosines, -10)[-10] - 1e-5
            found.append(sum(cosines[place[each]] >= tenth for each in answer) / 10)
            seconds.append(taken)
        rows.append((function, *_milliseconds(seconds), float(np.mean(found))))

    common = execute(
        connection,
        "SELECT word FROM word_vectors WHERE word ~ '^[[:alpha:]]{6,}$' "
        "ORDER BY count DESC LIMIT 1000",
    )
    words = common.scalars().all()
    query = "SELECT word FROM public.similar_words(%(wanted)s, 5)"
    answers, times = zip(*(_ask(connection, query, typo(word, rng)) for word in words), strict=True)
    right = float(np.mean([word in answer for word, answer in zip(words, answers, strict=True)]))
    rows.append(("similar_words on typos, top five", *_milliseconds(list(times)), right))
    harness.report("Look-ups in SQL", ["", "median ms", "95th percentile ms", "share found"], *rows)


def _ask(connection: Connection, query: str, wanted: object) -> tuple[list[Any], float]:
    return harness.timed(lambda: list(execute(connection, query, wanted=wanted).scalars()))


def _milliseconds(seconds: list[float]) -> tuple[float, float]:
    return round(1000 * median(seconds), 1), round(1000 * float(np.percentile(seconds, 95)), 1)


if __name__ == "__main__":
    with Project.current().database() as url, connect(url) as connection:
        time_lookups(connection)
