import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from analysis.classifiers.prevalence import correction
from analysis.classifiers.scores import score, score_probabilities
from analysis.classifiers.stack import NO_LABEL
from analysis.classifiers.thresholds import choose_threshold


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


@pytest.mark.parametrize("classes", [2, 3])
def test_roc_auc_is_scikit_learns_and_overconfidence_shows(classes):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1] * classes, 1500)
    truth = (chances.cumsum(axis=1) < rng.random((1500, 1))).sum(axis=1)
    area, error = score_probabilities(truth, chances.argmax(axis=1), chances, np.arange(1500))
    given = chances[:, 1] if classes == 2 else chances
    assert area.value == pytest.approx(metrics.roc_auc_score(truth, given, multi_class="ovr"))
    assert area.low < area.value < area.high and error.value < 0.04
    boastful = chances**4 / (chances**4).sum(axis=1, keepdims=True)
    assert score_probabilities(truth, chances.argmax(axis=1), boastful, np.arange(1500))[1][1] > 0.1


def test_a_threshold_keeps_its_promise_on_new_comments():
    rng, precisions = np.random.default_rng(0), []
    for _ in range(200):
        is_positive = rng.random(800) < 0.3
        scores = 20 + rng.normal(size=800) + 2.5 * is_positive
        cut = choose_threshold(scores, is_positive, 0.9).probability - 20
        right, wrong = 0.3 * norm.sf(cut - 2.5), 0.7 * norm.sf(cut)
        precisions.append(right / (right + wrong))
    assert np.mean(np.array(precisions) >= 0.9) >= 0.93
    assert np.mean(precisions) < 0.95


def test_an_unproven_threshold_says_how_many_labels_would_do():
    scores, is_positive = np.repeat([0.9, 0], 30), np.repeat([True, False], 30)
    # 0.95 ** 59 is the first power below 0.05.
    assert choose_threshold(scores, is_positive, 0.95) == (None, 60)
    assert choose_threshold(np.tile(scores, 2), np.tile(is_positive, 2), 0.95) == (0.9, None)
    assert choose_threshold(scores, ~is_positive, 0.95) == (None, None)
    assert choose_threshold(scores[:0], is_positive[:0], 0.95) == (None, None)


def test_corrected_shares_undo_known_errors():
    truth = np.repeat([0, 1], 100)
    predicted = np.repeat([0, 1, 0, 1], [80, 20, 10, 90])
    weights, _ = correction(truth, predicted, 2)
    assert weights @ [0.73, 0.27] == pytest.approx([0.9, 0.1])
    assert correction(truth, np.tile([0, 1], 100), 2) is None
    assert correction(truth[:103], predicted[:103], 2) is None


def test_a_class_that_was_not_learned_counts_as_wrong_and_few_rows_prove_little():
    assert score("ab", np.array([0, 1, 2, 2]), np.array([0, 1, 0, 1]), np.arange(4))[0].value == 0.5
    perfect = score("ab", np.arange(6) % 2, np.arange(6) % 2, np.arange(6))[0]
    assert (perfect.value, round(perfect.low, 2), perfect.high) == (1, 0.61, 1)
