"""The contract that every member and the stack keep. tests/neural holds the networks to it."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from analysis.arrays import fields_of
from analysis.classifiers import learners
from analysis.classifiers.base_models import BaseModels
from analysis.classifiers.inputs import Comments, Embeddings
from analysis.classifiers.members import MEMBERS, are_neural
from analysis.classifiers.stack import Stack
from analysis.classifiers.stacking import StackClassifier
from analysis.classifiers.trees import Trees
from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.corpus import Corpus
from db.queries import models
from tests.support.encoders import write_encoder

TELLING = ["thanks for this lovely story .", "SHUT UP YOU IDIOT !", "where are the 12 sources ?"]
FILLER = [
    "the",
    "people",
    "would",
    "have",
    "said",
    "that",
    "about",
    "their",
    "house",
    "and",
    "children",
    "in",
    "any",
    "other",
    "town",
]


def token_lines(count, seed):
    rng, labels = np.random.default_rng(seed), np.arange(count) % len(TELLING)
    return [" ".join([*rng.choice(FILLER, 6), TELLING[label]]) for label in labels], labels


(X, y), (UNSEEN, TRUTH) = token_lines(150, 0), token_lines(30, 1)


@pytest.fixture(scope="module")
def embeddings():
    words = list(dict.fromkeys(" ".join(X).lower().split()))
    vectors = np.random.default_rng(0).normal(size=(len(words), 16))
    return Embeddings(doc2vec.update(Learned(), [(X, [])], workers=1)[1], (words, vectors))


def with_encoder(embeddings, folder):
    from analysis.embeddings.encoder import Encoder
    from analysis.neural.transformer import fetch

    files = fetch(str(write_encoder(folder / "encoder", X)))
    return embeddings._replace(encoder=Encoder(lambda: files), tuning_seconds=600)


def stored(state):
    """Passes the state through the encoding of `model_chunks`, which takes no pickles."""
    return {name: models._decode(name, bytes(models._encode(state[name]))) for name in state}


def fitted_clone(estimator, X):
    """Checks scikit-learn's conventions on the way."""
    for _, step in getattr(estimator, "steps", [(None, estimator)]):
        estimator_checks.check_no_attributes_set_in_init(type(step).__name__, step)
        estimator_checks.check_get_params_invariance(type(step).__name__, step)
    fitted = clone(estimator)
    assert fitted.fit(X, y) is fitted and is_classifier(fitted)
    assert fitted.classes_.tolist() == [0, 1, 2] and not hasattr(clone(fitted), "classes_")
    return fitted


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.neural] * are_neural([n])) for n in MEMBERS]
)
def test_a_member_fits_clones_and_scores_the_same_when_reloaded(name, embeddings, tmp_path):
    kind, learner = MEMBERS[name]
    embeddings = with_encoder(embeddings, tmp_path) if are_neural([name]) else embeddings
    member = make_pipeline(
        learners.FeatureTransformer(kind, embeddings), getattr(learners, learner)()
    )
    fitted = fitted_clone(member, X)
    assert fitted.score(UNSEEN, TRUTH) > 0.9

    state = BaseModels({kind: fitted[0].features_}, {name: fitted[1].model_}).state()
    texts = Corpus.of_lines(UNSEEN)
    [scores] = BaseModels.from_state(stored(state), embeddings).scores(Comments(texts, texts))
    assert scores == pytest.approx(fitted.decision_function(UNSEEN), abs=1e-5)


def test_the_trees_fit_clone_and_score_the_same_when_reloaded():
    features = y[:, None] + np.random.default_rng(0).random((len(y), 4))
    fitted = fitted_clone(learners.BoostedTrees(), features)
    assert fitted.score(features, y) == 1
    reloaded = Trees(**stored(fields_of(fitted.model_)))
    assert np.array_equal(reloaded.scores(features), fitted.decision_function(features))


def test_the_stack_fits_clones_and_predicts_the_same_when_reloaded(embeddings):
    fitted = fitted_clone(StackClassifier(embeddings=embeddings), X)
    assert fitted.score(UNSEEN, TRUTH) == 1
    assert np.array_equal(fitted.decision_function(UNSEEN).argmax(axis=1), TRUTH)
    reloaded = Stack.from_state(stored(fitted.model_.state()), embeddings)
    labels, probabilities = reloaded.predict(Comments(Corpus.of_lines(UNSEEN)))
    assert np.array_equal(labels, TRUTH)
    assert np.array_equal(probabilities, fitted.predict_proba(UNSEEN))


def test_scikit_learn_cross_validates_the_stack():
    stack = StackClassifier(members=["bag_of_words"])
    assert cross_val_score(stack, X, y == 1, cv=2, scoring="roc_auc").tolist() == [1, 1]
