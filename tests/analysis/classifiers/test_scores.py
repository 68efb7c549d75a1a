import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn import metrics

from analysis.classifiers.scores import is_surely_worse, score, score_probabilities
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


@pytest.mark.parametrize("is_uneven", [False, True])
def test_a_threshold_keeps_its_promise_on_new_comments(is_uneven):
    """The uneven draw takes a fifth of the negative comments, and says so in its weights."""
    rng, precisions = np.random.default_rng(0), []
    for _ in range(300):
        is_positive = rng.random(3000) < 0.3
        weights = np.where(is_positive | (not is_uneven), 1, 5.0)
        drawn = rng.random(3000) < 1 / weights
        logits = 2.5 * (rng.normal(size=3000) + 2.5 * is_positive) - 4
        found = choose_threshold(expit(logits)[drawn], is_positive[drawn], 0.9, weights[drawn])
        if found.probability is None:
            continue
        cut = (logit(found.probability) + 4) / 2.5
        right, wrong = 0.3 * norm.sf(cut - 2.5), 0.7 * norm.sf(cut)
        precisions.append(right / (right + wrong))
    assert np.mean(np.array(precisions) >= 0.9) >= 0.94
    assert len(precisions) > 270 and np.mean(precisions) < 0.94 + 0.02 * is_uneven


def test_a_precision_that_is_just_too_low_is_rarely_proven():
    rng = np.random.default_rng(0)
    found = [choose_threshold(rng.random(1000), rng.random(1000) < 0.89, 0.9) for _ in range(500)]
    assert np.mean([each.probability is not None for each in found]) < 0.03


@pytest.mark.parametrize(("rare", "recall"), [(5, 0.8), (5, 0.3), (20, 0.6)])
def test_intervals_hold_with_a_rare_class(rare, recall):
    rng, truth, held = np.random.default_rng(0), (np.arange(200) < rare) * 1, []
    hits, false_alarms = rare * recall, (200 - rare) * 0.05
    f1 = 2 * hits / (rare + hits + false_alarms)
    f1 += 2 * 19 * false_alarms / (200 - rare + 19 * false_alarms + rare - hits)
    for _ in range(150):
        predicted = np.where(rng.random(200) < np.where(truth, recall, 0.95), truth, 1 - truth)
        _, balanced, macro, *_ = score("ab", truth, predicted, np.arange(200))
        held.append([balanced.low <= (recall + 0.95) / 2 <= balanced.high])
        held[-1].append(macro.low <= f1 / 2 <= macro.high)
    assert np.mean(held, axis=0).min() >= 0.93


@pytest.mark.parametrize(
    ("ours", "least", "most"), [(0.8, 0, 0.01), (0.75, 0, 0.07), (0.5, 0.9, 1)]
)
def test_a_challenger_is_declined_only_on_evidence(ours, least, most):
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    declined = [
        is_surely_worse(
            truth, *(truth ^ (rng.random(100) > right) for right in (ours, 0.75)), np.arange(100)
        )
        for _ in range(300)
    ]
    assert least <= np.mean(declined) <= most
    assert not is_surely_worse(truth, truth ^ (np.arange(100) < 3), truth, np.arange(100))


def test_an_unproven_threshold_says_how_many_labels_would_do():
    scores, is_positive = np.repeat([0.9, 0], 30), np.repeat([True, False], 30)
    # 0.95 ** 59 is the first power below 0.05.
    assert choose_threshold(scores, is_positive, 0.95) == (None, 60)
    assert choose_threshold(np.tile(scores, 2), np.tile(is_positive, 2), 0.95) == (0.9, None)
    assert choose_threshold(scores, ~is_positive, 0.95) == (None, None)
    assert choose_threshold(scores[:0], is_positive[:0], 0.95) == (None, None)


def test_a_class_that_was_not_learned_counts_as_wrong_and_few_rows_prove_little():
    assert score("ab", np.array([0, 1, 2, 2]), np.array([0, 1, 0, 1]), np.arange(4))[0].value == 0.5
    perfect = score("ab", np.arange(6) % 2, np.arange(6) % 2, np.arange(6))[0]
    assert perfect.value == perfect.high == 1 and 0.5 < perfect.low < 0.65
