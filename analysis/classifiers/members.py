"""The candidates for a stack. A member is a learner on one kind of features."""

from typing import NamedTuple

from analysis.classifiers.features.base import Features
from analysis.classifiers.features.characters import Characters
from analysis.classifiers.features.neural import ForConvolution, ForLstm, Passages, SentenceVectors
from analysis.classifiers.features.style import Style
from analysis.classifiers.features.vectors import Doc2Vec, WordVectors
from analysis.classifiers.features.words import Lemmas, WordPairs, Words
from analysis.classifiers.learners import (
    Learner,
    Linear,
    Model,
    naive_bayes,
    ridge,
    scaled_ridge,
    self_trained,
)
from analysis.classifiers.networks import Network, Tuned


class Kind(NamedTuple):
    features: type[Features]
    max_rows: int  # The most that its members learn from.
    # Roughly what scoring a comment takes, against `words`. A neural kind's counts for far less,
    # as its user has asked for accuracy.
    cost: float
    reads_titles: bool = False
    needs_encoder: bool = False
    is_network: bool = False


class Member(NamedTuple):
    kind: str
    learn: Learner
    needs_pool: bool = False
    model: type[Model] = Linear


KINDS = {
    "words": Kind(Words, 500_000, cost=1),
    "word_pairs": Kind(WordPairs, 200_000, cost=2),
    "characters": Kind(Characters, 100_000, cost=2),
    "doc2vec": Kind(Doc2Vec, 60_000, cost=3),
    "lemmas": Kind(Lemmas, 40_000, cost=1),
    "word_vectors": Kind(WordVectors, 40_000, cost=1),
    "style": Kind(Style, 40_000, cost=1),
    "title": Kind(Words, 40_000, cost=2, reads_titles=True),
    "encoder": Kind(SentenceVectors, 60_000, cost=2, needs_encoder=True),
    "cnn": Kind(ForConvolution, 40_000, cost=4, is_network=True),
    "lstm": Kind(ForLstm, 40_000, cost=4, is_network=True),
    "fine_tuned": Kind(Passages, 40_000, cost=8, needs_encoder=True, is_network=True),
}
BASELINE = "bag_of_words"
MEMBERS = {
    BASELINE: Member("words", ridge),
    "words_bayes": Member("words", naive_bayes),
    "self_trained": Member("words", self_trained, needs_pool=True),
    "word_pairs_scaled": Member("word_pairs", scaled_ridge),
    "word_pairs_bayes": Member("word_pairs", naive_bayes),
    "characters": Member("characters", ridge),
    "characters_scaled": Member("characters", scaled_ridge),
    "characters_bayes": Member("characters", naive_bayes),
    "doc2vec": Member("doc2vec", ridge),
    "lemmas": Member("lemmas", scaled_ridge),
    "word_vectors": Member("word_vectors", ridge),
    "style": Member("style", ridge),
    "title": Member("title", ridge),
    "encoder": Member("encoder", ridge),
    "encoder_self_trained": Member("encoder", self_trained, needs_pool=True),
    "cnn": Member("cnn", Network.learn, model=Network),
    "lstm": Member("lstm", Network.learn, model=Network),
    "fine_tuned": Member("fine_tuned", Tuned.learn, model=Tuned),
}


def kinds_of(names: list[str]) -> list[str]:
    return list(dict.fromkeys(MEMBERS[name].kind for name in names))


def are_neural(names: list[str]) -> bool:
    """Whether any of these needs PyTorch."""
    kinds = (KINDS[MEMBERS[name].kind] for name in names if name in MEMBERS)
    return any(kind.needs_encoder or kind.is_network for kind in kinds)
