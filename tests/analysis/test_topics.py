import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from analysis.text.corpus import Corpus, numbered
from analysis.text.sentences import best_sentence
from analysis.topics import building
from analysis.topics.communities import Known, recognise
from analysis.topics.naming import name_for
from analysis.topics.sample import Sample
from tests.support.comments import reviews

NO_VECTORS = [], np.zeros((0, 3), np.float32)


def build(lines):
    sample = Sample.of(Corpus.of_lines(lines), np.arange(len(lines)), ["en"], [])
    return building.build(sample, NO_VECTORS, None, [])


def test_words_beyond_the_graph_join_their_topic(monkeypatch):
    monkeypatch.setattr(building, "WORDS_IN_THE_GRAPH", 48)
    lines = [row["text"].replace(".", " .") for row in reviews(600)]
    model, topics = build([*lines, *["wifi router ethernet modem signal"] * 8])
    [place] = model.weights(Corpus.of([["ethernet", "was", "fine"]])).indices
    assert "wifi" in topics[place].words and "ethernet" not in topics[place].words


def test_words_that_fall_at_random_give_no_topic():
    rng = np.random.default_rng(0)
    assert (
        build([" ".join(f"word{n}" for n in rng.integers(200, size=12)) for _ in range(3000)])
        is None
    )
    assert build(["+1"] * 300) is None


@given(st.lists(st.integers(0, 4), min_size=12, max_size=12))
def test_a_curated_topic_keeps_its_words_however_the_graph_is_split(labels):
    words, labels = list("abcdefghijkl"), np.array(labels)
    known = [Known(7, words[:4], True), Known(8, words[4:8], True), Known(9, words[8:], False)]
    ids = recognise(labels, numbered(words), known)
    assert [ids[label] for label in labels[:8]] == [7] * 4 + [8] * 4
    assert len(set(ids.values())) == len(ids)


def test_a_name_has_no_word_twice():
    assert name_for(["bed", "beds", "pillows", "pillow", "soft", "sheets"]) == "bed, pillows, soft"


def test_the_best_sentence_is_cut_out_whole():
    text = "Nice stay, e.g. the bar.The Internet costs 2.50 an hour! We left.\nBye"
    assert best_sentence(text, [(1.0, {"internet": 0.8})]) == (
        0.8,
        "The Internet costs 2.50 an hour!",
    )
