import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer

from analysis.classifiers.features import Characters, WordPairs, Words
from analysis.classifiers.sampling import FOLDS, assign_folds, fair_order
from analysis.classifiers.scores import score
from analysis.classifiers.stack import NO_LABEL, Stack
from analysis.text.corpus import Corpus
from tests.support.comments import made_up


def examples(rows, outlets):
    labels = np.array([outlets.index(row["outlet"]) for row in rows])
    threads = np.array([int(row["thread_id"][1:]) for row in rows])
    return [row["text"] for row in rows], labels, threads


def fit(texts, labels, threads, outlets):
    order = fair_order(labels)
    sizes = dict(zip(outlets, np.bincount(labels).tolist(), strict=True))
    corpus = Corpus.of_lines(texts[i] for i in order)
    stack, out_of_fold = Stack.fit(corpus, labels[order], threads[order], sizes, None)
    return stack, np.mean(out_of_fold.labels == labels[order])


@pytest.mark.parametrize("outlets", [["a", "b"], ["a", "b", "c"]])
def test_a_stack_learns_and_predicts_the_same_when_restored(outlets):
    stack, _ = fit(*examples(made_up(600, outlets), outlets), outlets)
    texts, labels, _ = examples(made_up(200, outlets, start=9000), outlets)
    corpus = Corpus.of_lines([*texts, "", "zzqx"])
    predicted = stack.predict(corpus)
    assert predicted.labels.tolist() == [*labels, NO_LABEL, NO_LABEL]
    restored = Stack.from_state(stack.state(), None).predict(corpus)
    assert np.array_equal(restored.probabilities, predicted.probabilities)


def test_out_of_fold_predictions_of_shuffled_labels_are_at_chance():
    texts, labels, _ = examples(made_up(2000), ["north", "south"])
    shuffled = np.random.default_rng(0).permutation(labels)
    _, accuracy = fit(texts, shuffled, np.arange(2000), ["north", "south"])
    assert accuracy == pytest.approx(0.5, abs=0.05)


TEXTS = ["the cat sat sat", "", "The cat ran", "the dog sat", "dog ran"] * 2


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Words, {"tokenizer": str.split, "token_pattern": None}),
        (WordPairs, {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)}),
        (Characters, {"analyzer": "char_wb", "ngram_range": (2, 5), "lowercase": False}),
    ],
)
def test_features_are_scikit_learns_tf_idf(kind, options):
    corpus = Corpus.of_lines(TEXTS)
    ours = kind.fit(corpus).features(corpus)
    theirs = TfidfVectorizer(sublinear_tf=True, **options).fit_transform(TEXTS)
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1, max_size=30))
def test_a_class_is_in_every_fold_and_threads_stay_whole_where_they_can(rows):
    labels = np.array([label for label, _ in rows])
    threads = np.array([label * 10 + thread for label, thread in rows])
    folds = assign_folds(labels, threads)
    for label in set(labels):
        its = labels == label
        assert len(set(folds[its])) == min(FOLDS, its.sum())
        if len(set(threads[its])) >= FOLDS:
            assert len(set(zip(threads[its], folds[its], strict=True))) == len(set(threads[its]))


def test_a_class_that_is_nearly_one_thread_is_in_every_fold_of_a_sample():
    threads = np.array([0] * 1000 + [1, 2, 3])
    assert set(assign_folds(np.zeros(1003, int), threads)[:100]) == set(range(FOLDS))


def test_a_capped_sample_has_all_of_a_rare_class():
    labels = np.array([0] * 1000 + [1] * 10)
    assert labels[fair_order(labels)[:20]].sum() == 10


def test_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    predicted = np.where(rng.random(600) < 0.6, truth, rng.integers(3, size=600))
    found = {
        (s.name, s.label, s.predicted_label): s
        for s in score("abc", truth, predicted, np.arange(600))
    }
    for key, expected in {
        ("accuracy", None, None): metrics.accuracy_score(truth, predicted),
        ("balanced_accuracy", None, None): metrics.balanced_accuracy_score(truth, predicted),
        ("f1_macro", None, None): metrics.f1_score(truth, predicted, average="macro"),
        ("precision", "c", None): metrics.precision_score(truth, predicted, average=None)[2],
        ("recall", "b", None): metrics.recall_score(truth, predicted, average=None)[1],
    }.items():
        assert found[key].value == pytest.approx(expected)
        assert found[key].chance < found[key].low < expected < found[key].high
    assert found["confusion", "a", "c"].value == metrics.confusion_matrix(truth, predicted)[0, 2]


def test_no_label_counts_as_wrong_and_few_threads_widen_the_interval():
    truth, predicted = np.zeros(400, int), np.repeat([0, NO_LABEL] * 4, 50)
    apart, together = (score("ab", truth, predicted, np.arange(400) // n)[0] for n in (1, 50))
    assert apart.value == together.value == 0.5
    assert together.high - together.low > 4 * (apart.high - apart.low)
