"""The candidates for a stack. A member is a learner on one kind of features."""

from typing import Any, NamedTuple

from analysis.classifiers.features.base import Features
from analysis.classifiers.features.characters import CharacterTfIdf
from analysis.classifiers.features.neural import ForConvolution, ForLstm, Passages, SentenceVectors
from analysis.classifiers.features.style import Style
from analysis.classifiers.features.vectors import Doc2VecVectors, MeanWordVectors
from analysis.classifiers.features.words import LemmaTfIdf, WordPairTfIdf, WordTfIdf
from analysis.classifiers.linear import Linear
from analysis.classifiers.networks import FineTunedNetwork, Network


class FeatureKind(NamedTuple):
    features: type[Features]
    max_rows: int  # Its members learn from at most this many comments.
    # This is roughly the time to score a comment, relative to `words`. A neural kind's is set far
    # too low on purpose, because its user has asked for accuracy.
    cost: float
    reads_titles: bool = False
    needs_encoder: bool = False
    model: Any = Linear  # This class averages, stores and restores the models of its members.

    @property
    def is_network(self) -> bool:
        return issubclass(self.model, Network)


class Member(NamedTuple):
    kind: str
    learner: str  # This names a class in `learners`, which scoring must not import.


KINDS = {
    "words": FeatureKind(WordTfIdf, 500_000, cost=1),
    "word_pairs": FeatureKind(WordPairTfIdf, 200_000, cost=2),
    "characters": FeatureKind(CharacterTfIdf, 100_000, cost=2),
    "doc2vec": FeatureKind(Doc2VecVectors, 60_000, cost=3),
    "lemmas": FeatureKind(LemmaTfIdf, 40_000, cost=1),
    "word_vectors": FeatureKind(MeanWordVectors, 40_000, cost=1),
    "style": FeatureKind(Style, 40_000, cost=1),
    "title": FeatureKind(WordTfIdf, 40_000, cost=2, reads_titles=True),
    "encoder": FeatureKind(SentenceVectors, 60_000, cost=2, needs_encoder=True),
    "cnn": FeatureKind(ForConvolution, 40_000, cost=4, model=Network),
    "lstm": FeatureKind(ForLstm, 40_000, cost=4, model=Network),
    "fine_tuned": FeatureKind(Passages, 40_000, cost=8, needs_encoder=True, model=FineTunedNetwork),
}
BASELINE = "bag_of_words"
MEMBERS = {
    BASELINE: Member("words", "Ridge"),
    "words_bayes": Member("words", "NaiveBayes"),
    "self_trained": Member("words", "SelfTrainedRidge"),
    "word_pairs_scaled": Member("word_pairs", "ScaledRidge"),
    "word_pairs_bayes": Member("word_pairs", "NaiveBayes"),
    "characters": Member("characters", "Ridge"),
    "characters_scaled": Member("characters", "ScaledRidge"),
    "characters_bayes": Member("characters", "NaiveBayes"),
    "doc2vec": Member("doc2vec", "Ridge"),
    "lemmas": Member("lemmas", "ScaledRidge"),
    "word_vectors": Member("word_vectors", "Ridge"),
    "style": Member("style", "Ridge"),
    "title": Member("title", "Ridge"),
    "encoder": Member("encoder", "Ridge"),
    "encoder_self_trained": Member("encoder", "SelfTrainedRidge"),
    "cnn": Member("cnn", "NeuralNetwork"),
    "lstm": Member("lstm", "NeuralNetwork"),
    "fine_tuned": Member("fine_tuned", "NeuralNetwork"),
}
# This member learns from the blend of the others, so it is not among them. See `thread_model`.
THREAD_MEMBER = "shape"


def kinds_of(names: list[str]) -> dict[str, FeatureKind]:
    return {MEMBERS[name].kind: KINDS[MEMBERS[name].kind] for name in names if name in MEMBERS}


def are_neural(names: list[str]) -> bool:
    """Says whether any of these members needs PyTorch."""
    return any(kind.needs_encoder or kind.is_network for kind in kinds_of(names).values())
