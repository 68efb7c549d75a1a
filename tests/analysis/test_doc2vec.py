import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.corpus import Corpus
from tests.support.comments import made_up


def lines(rows):
    return [row["text"] for row in rows]


@pytest.fixture(scope="module")
def first_night():
    return doc2vec.update(Learned(), [(lines(made_up(4000)), [])], workers=1)


def vectors(projection, texts):
    return projection.vectors(Corpus.of_lines(texts))


def share_of_neighbours_from_the_same_outlet(projection):
    rows = made_up(200, start=9000)
    found = vectors(projection, lines(rows))
    nearest = np.argsort(-(found @ found.T), axis=1)[:, 1]
    outlets = np.array([row["outlet"] for row in rows])
    return np.mean(outlets[nearest] == outlets)


def test_comments_of_one_outlet_lie_together(first_night):
    assert share_of_neighbours_from_the_same_outlet(first_night[1]) > 0.8


def test_a_text_has_one_vector_in_any_batch(first_night):
    texts = lines(made_up(300))
    together = vectors(first_night[1], texts)
    for index in (0, 17, 299):
        assert np.array_equal(vectors(first_night[1], [texts[index].upper()])[0], together[index])


def test_a_text_without_known_words_has_no_vector(first_night):
    assert not vectors(first_night[1], ["", "zzqx", "🔥 🔥 🔥"]).any()


def test_a_night_adds_words_and_keeps_the_old_ones(first_night):
    learned, before = first_night
    new = lines(made_up(200, outlets=["east"], start=5000))
    _, after = doc2vec.update(learned, [(new, lines(made_up(200)))], workers=1)
    assert after.words[: len(before.words)] == before.words
    assert "east3" in after.words and "east3" not in before.words
    assert share_of_neighbours_from_the_same_outlet(after) > 0.8


def test_a_night_of_the_usual_hardly_moves_vectors(first_night):
    learned, before = first_night
    shard = lines(made_up(200, start=5000)), lines(made_up(200))
    _, after = doc2vec.update(learned, [shard], workers=1)
    old = lines(made_up(300, start=9000))
    assert np.mean(np.sum(vectors(before, old) * vectors(after, old), axis=1)) > 0.9


def test_a_rare_word_enters_once_its_nights_add_up(first_night):
    learned, _ = first_night
    known = []
    for _ in range(2):
        learned, projection = doc2vec.update(
            learned, [(["word1 newcomer"], ["newcomer"])], workers=1
        )
        known.append("newcomer" in projection.words)
    assert known == [False, True]


def test_texts_with_no_word_in_common_train_nothing():
    assert doc2vec.update(Learned(), [(["a b", "c d"], [])], workers=1) is None


@given(st.lists(st.lists(st.sampled_from("abcA"))), st.integers(0, 5), st.integers(0, 5))
def test_a_part_of_a_corpus_holds_those_very_texts(texts, start, size):
    start = min(start, len(texts))
    part = Corpus.of(texts).part(start, start + size)
    spelled = [
        [part.spellings[t] for t in part.tokens[a:b]]
        for a, b in zip(part.bounds, part.bounds[1:], strict=False)
    ]
    assert spelled == texts[start : start + size]
