from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from analysis.classifiers import reasons
from analysis.classifiers.features.words import WordPairTfIdf, WordTfIdf
from analysis.classifiers.inputs import (
    Comments,
    Embeddings,
    Population,
    ThreadStructure,
    TrainingSet,
)
from analysis.classifiers.members import MEMBERS
from analysis.classifiers.picker import Picker
from analysis.classifiers.sampling import assign_folds, class_interleaved_order
from analysis.classifiers.stack import NO_LABEL, Stack
from analysis.classifiers.stacking import fit_stack
from analysis.classifiers.thread_features import thread_features
from analysis.classifiers.trees import Trees
from analysis.text.corpus import Corpus


def examples(sizes, seed=0, telling=3):
    """Sorted by class. Each text has a few words that only its class uses."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    texts = [
        [f"{chr(97 + k) * 3}{n}" for n in rng.integers(4, size=telling)]
        + [f"word{n}" for n in rng.integers(200, size=8)]
        for k in labels
    ]
    return Comments(Corpus.of(texts)), labels


def training(comments, labels):
    classes = [chr(97 + k) for k in range(labels.max() + 1)]
    rows = np.arange(len(labels))
    return TrainingSet(comments, classes, labels, rows, rows < 0)


def fit(comments, labels):
    return fit_stack(training(comments, labels), Embeddings())


@pytest.mark.parametrize(
    "sizes",
    [[300, 300], [15, 15], [1000, 20], [200, 200, 3], [20] * 25],
    ids=["even", "30 labels", "imbalanced", "a class of three", "many classes"],
)
def test_a_stack_learns_every_class_and_predicts_the_same_when_restored(sizes):
    stack = fit(*examples(sizes)).model_
    comments, labels = examples([40] * len(sizes), seed=1)
    predicted = stack.predict(comments)
    assert balanced_accuracy_score(labels, predicted.labels) > 0.9
    restored = Stack.from_state(stack.state(), Embeddings()).predict(comments)
    assert np.array_equal(restored.probabilities, predicted.probabilities)
    assert stack.predict(Comments(Corpus.of([[], ["zzqx"]]))).labels.tolist() == [NO_LABEL] * 2


def test_shuffled_labels_are_at_chance_for_the_stack_and_each_member():
    comments, labels = examples([1000, 1000])
    labels = np.random.default_rng(0).permutation(labels)
    fitted = fit(comments, labels)
    assert np.mean(fitted.out_of_fold_.labels == labels) == pytest.approx(0.5, abs=0.04)
    assert fitted.out_of_fold_.probabilities.max() < 0.7
    for predicted in fitted.predict_by_member(examples([1000, 1000], seed=1)[0]).labels.values():
        assert np.mean(predicted == labels) == pytest.approx(0.5, abs=0.04)


def test_members_that_add_nothing_are_dropped_and_a_title_is_used_where_it_tells():
    comments, labels = examples([200, 200], telling=0)
    titled = Comments(comments.texts, examples([200, 200])[0].texts)
    stack = fit(titled, labels).model_
    assert stack.uses_titles and len(stack.member_names) < len(MEMBERS) / 3
    assert np.mean(stack.predict(titled).labels == labels) > 0.99


TEXTS = ["the cat sat sat", "", "The cat ran", "the dog sat", "dog ran"] * 2


@pytest.mark.parametrize(("kind", "longest"), [(WordTfIdf, 1), (WordPairTfIdf, 2)])
def test_features_are_scikit_learns_tf_idf(kind, longest):
    corpus = Corpus.of_lines(TEXTS)
    ours = kind.fit(corpus, Embeddings()).transform(corpus)
    theirs = TfidfVectorizer(
        sublinear_tf=True, tokenizer=str.split, token_pattern=None, ngram_range=(1, longest)
    ).fit_transform(TEXTS)
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_stored_trees_score_as_scikit_learns(classes):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 5)).astype(np.float32)
    labels = (rows[:, 0] * rows[:, 1] + rng.random(1000) * 3).astype(int) % classes
    rows[rng.random(rows.shape) < 0.2] = np.nan
    with threadpool_limits(1):
        booster = HistGradientBoostingClassifier(max_iter=15).fit(rows, labels)
        expected = booster.decision_function(rows)
    logits = Trees.of(booster, np.arange(5)).scores(rows)
    ours = logits[:, 1] - logits[:, 0] if classes == 2 else logits
    assert np.allclose(ours, expected, atol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 19)), min_size=1, max_size=20))
def test_any_tangle_of_parents_gives_each_comment_a_place(rows):
    threads, parents = np.array(sorted(rows)).T
    shape = ThreadStructure(threads, np.minimum(parents, len(rows) - 1), np.full(len(rows), np.nan))
    features = thread_features(shape, np.ones((len(rows), 3))).T
    depths = features[0]
    assert features.shape[1] == len(rows) and not np.isinf(features).any()
    assert (depths < np.bincount(threads)[threads]).all()


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1, max_size=30))
def test_no_fold_holds_all_of_a_class(rows):
    labels, threads = np.array(rows).T
    folds = assign_folds(labels, threads, 5)
    assert all(len(set(folds[labels == k])) > 1 for k in set(labels) if np.sum(labels == k) > 1)


def test_threads_stay_in_one_fold():
    threads = np.arange(600) // 6
    folds = assign_folds(np.arange(600) % 2, threads, 5)
    assert len(set(zip(threads, folds, strict=True))) == 100


def test_a_thread_that_has_to_be_split_gives_no_title_away():
    comments, labels = examples([300, 100], telling=0)
    threads = np.where(labels, 1000, np.arange(400) // 5)
    titled = Comments(comments.texts, Corpus.of([f"title{thread}"] for thread in threads))
    fitted = fit_stack(replace(training(titled, labels), groups=threads), Embeddings())
    assert not fitted.model_.uses_titles
    assert balanced_accuracy_score(labels, fitted.out_of_fold_.labels) < 0.6


@pytest.mark.parametrize("sizes", [[900, 100], [600, 300, 100]])
def test_labels_are_chosen_to_match_the_shares(sizes):
    def blurred(seed):
        comments, labels = examples(sizes, seed, telling=1)
        rng = np.random.default_rng(seed)
        return comments, np.where(rng.random(1000) < 0.5, labels, rng.permutation(labels))

    population = Population(np.ones(1000), np.ones(1000))
    fitted = fit_stack(replace(training(*blurred(0)), population=population), Embeddings())
    counts = np.bincount(fitted.model_.predict(blurred(1)[0]).labels)
    assert counts == pytest.approx(sizes, rel=0.2)


def test_labelled_and_unlabelled_comments_of_a_few_large_threads_are_scored_alike():
    rng, rows = np.random.default_rng(0), np.arange(2000)
    threads = rows % 4
    truth = (rng.random(2000) < np.array([0.1, 0.3, 0.6, 0.9])[threads]) * 1
    texts = [
        [f"thread{thread}", *(f"word{n}" for n in rng.integers(200, size=8))] for thread in threads
    ]
    comments = Comments(Corpus.of(texts), Corpus.of([f"title{thread}"] for thread in threads))
    labels, groups = np.where(rows < 600, truth, -1), np.where(rows < 600, threads, -rows)
    threaded = replace(training(comments, labels), groups=groups)
    fitted = fit_stack(threaded, Embeddings(), ["bag_of_words", "title"])
    means = [
        np.bincount(threads[part], fitted.published_.probabilities[part, 1]) / (part.sum() / 4)
        for part in (rows < 600, rows >= 600)
    ]
    assert means[0] == pytest.approx(means[1], abs=0.02)
    assert means[1][3] - means[1][0] > 0.4


def test_a_capped_sample_has_all_of_a_rare_class():
    labels = np.array([0] * 1000 + [1] * 10)
    assert labels[class_interleaved_order(labels)[:20]].sum() == 10


def test_reasons_name_the_telling_words_and_are_repeatable():
    comments, labels = examples([200, 200])
    fitted = fit(comments, labels)
    strongest = reasons.strongest_words(fitted, training(comments, labels), 4)
    assert sorted(word for word, _ in strongest["b"]) == ["bbb0", "bbb1", "bbb2", "bbb3"]
    typical = reasons.typical_rows(fitted, training(comments, labels), 5)
    assert labels[typical["b"]].tolist() == [1] * 5

    tokens = ["word1", "bbb1", ",", "aaa1", "???", "bbb2", "bbb1"]
    found = reasons.explain(fitted.model_, tokens)
    assert found == reasons.explain(fitted.model_, tokens)
    assert (found.label, np.argmax(found.weights), np.argmin(found.weights)) == (1, 1, 3)
    assert reasons.explain(fitted.model_, ["aaa1"]).weights[0] > 0
    assert reasons.explain(fitted.model_, []).label == NO_LABEL
    assert reasons.add_up([(tokens, found)] * 2)[0] == (1, "bbb1", 2 * found.weights[1], 2)


def test_the_picker_finds_a_rare_class_and_never_offers_a_labelled_row():
    comments, labels = examples([1900, 100])
    known = np.full(2000, -1)
    known[:30], known[-2:] = 0, 1
    picks = Picker(comments.texts, None).rank(known, 2, 20)
    assert len(set(picks)) == 20 and (known[picks] < 0).all() and labels[picks].sum() >= 10
