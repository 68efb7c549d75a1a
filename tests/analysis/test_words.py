import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st

from analysis.embeddings import fasttext, pretrained
from analysis.embeddings.nights import Learned
from tests.support.comments import SUBJECTS, is_about, on_subjects


def nearest(vectors, word, k=3):
    cosines = vectors.vectors @ vectors.vectors[vectors.words.index(word)]
    return {vectors.words[row] for row in np.argsort(-cosines)[1 : k + 1]}


def lines(count, subjects=SUBJECTS, start=0):
    return [row["text"] for row in on_subjects(count, subjects, start)]


@given(st.text(st.characters(categories=["L", "N", "So"]), min_size=1, max_size=12))
def test_pieces_fall_into_gensims_buckets(word):
    expected = ft_ngram_hashes(word, fasttext.PIECE_LENGTH, fasttext.PIECE_LENGTH, fasttext.BUCKETS)
    assert fasttext.piece_matrix([word]).indices.tolist() == expected


def test_a_night_adds_words_and_keeps_the_old_ones():
    first, later = dict(list(SUBJECTS.items())[:2]), dict(list(SUBJECTS.items())[2:])
    learned, before, _ = fasttext.update(Learned(), [(lines(3000, first), [])], workers=1)
    assert "goalkeeper" not in before.words and "!" not in before.words
    _, after, pieces = fasttext.update(
        learned, [(lines(1500, later, 5000), lines(1500, first))], workers=1
    )
    assert all(is_about("football", word) for word in nearest(after, "goalkeeper"))
    assert all(is_about("food", word) for word in nearest(after, "breakfast"))
    assert "<goal" in pieces.words


@pytest.mark.parametrize(
    ("name", "dimensions"),
    [("words.vec", 300), ("words.bin", 100), ("glove.txt", 25), ("words.vec.gz", 50)],
)
def test_pretrained_vectors_bring_words_that_the_corpus_lacks(tmp_path, name, dimensions):
    rng = np.random.default_rng(0)
    words = ["Kitten", "puppy", "kitten", *(f"other{n}" for n in range(300))]
    vectors = rng.normal(size=(len(words), dimensions))
    vectors[1] = vectors[0] + rng.normal(size=dimensions) / 10
    model = KeyedVectors(dimensions)
    model.add_vectors(words, vectors)
    model.save_word2vec_format(
        str(tmp_path / name), binary=".bin" in name, write_header="glove" not in name
    )

    start = pretrained.starting_point(tmp_path / name)
    _, found, _ = fasttext.update(start, [(lines(300), [])], workers=1)
    assert nearest(found, "kitten", 1) == {"puppy"}
    assert "breakfast" in found.words
