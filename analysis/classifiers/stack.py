"""A fitted classifier, as it is stored and as it scores comments. `stacking` fits it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers.base_models import BaseModels
from analysis.classifiers.blending import Blend
from analysis.classifiers.features.words import WordTfIdf
from analysis.classifiers.inputs import Comments, Embeddings, Flags
from analysis.classifiers.members import KINDS, THREAD_MEMBER
from analysis.classifiers.thread_features import text_features_of
from analysis.classifiers.thread_model import ThreadModel
from analysis.text.corpus import Corpus, numbers_in

NO_LABEL = -1


class Predictions(NamedTuple):
    labels: Integers  # Each is an index into `Stack.classes`, or NO_LABEL.
    probabilities: Floats  # The shape is (comments, classes).

    def take(self, rows: Any) -> "Predictions":
        return Predictions(self.labels[rows], self.probabilities[rows])


@dataclass(frozen=True)
class Stack:
    classes: list[str]
    log_priors: Floats  # These are subtracted from the logits before a label is chosen.
    words: WordTfIdf  # This has the training vocabulary, whichever members were kept.
    base_models: BaseModels
    blend: Blend
    thread_model: ThreadModel | None

    @property
    def member_names(self) -> list[str]:
        return [*self.base_models.members, *([THREAD_MEMBER] if self.thread_model else [])]

    @property
    def uses_titles(self) -> bool:
        return any(KINDS[kind].reads_titles for kind in self.base_models.features)

    @property
    def uses_encoder(self) -> bool:
        return any(KINDS[kind].needs_encoder for kind in self.base_models.features)

    def text_logits(self, comments: Comments) -> Floats:
        return self.blend.logits(self.base_models.scores(comments))

    def logits(self, comments: Comments) -> Floats:
        logits = self.text_logits(comments)
        if self.thread_model and comments.structure:
            text_features = text_features_of(comments.texts, logits)
            return self.thread_model.logits(comments.structure, text_features)
        return logits

    def predict(self, comments: Comments) -> Predictions:
        return self.decide(self.logits(comments), comments.texts)

    def decide(self, logits: Floats, texts: Corpus | None = None) -> Predictions:
        """A text with no known word gets no label, unless its place in its thread gives one."""
        labels = (logits - self.log_priors).argmax(axis=1)
        if texts is not None and not self.thread_model:
            labels[~self._has_known_word(texts)] = NO_LABEL
        return Predictions(labels, softmax(logits, axis=1))

    def unknown_share(self, corpus: Corpus) -> float:
        is_unknown = corpus.look_up(self.words.vocabulary) < 0
        return float(is_unknown.sum() / max(len(is_unknown), 1))

    def _has_known_word(self, texts: Corpus) -> Flags:
        is_known = numbers_in(self.words.vocabulary, texts.terms) >= 0
        unknown = np.flatnonzero(~is_known)
        for features in self.base_models.features.values():
            is_known[unknown] |= features.knows_part_of([texts.spellings[i] for i in unknown])
        known_so_far = np.append(0, np.cumsum(is_known[texts.tokens], dtype=np.int32))
        return np.diff(known_so_far[texts.bounds]) > 0

    def state(self) -> State:
        """Leaves out the embeddings, which are stored apart. Stored models depend on the keys."""
        state = {"classes": self.classes, "handicaps": self.log_priors}
        state |= nest("panel", self.base_models.state()) | nest("blend", self.blend._asdict())
        if "words" not in self.base_models.features:
            state |= nest("words", self.words.state())
        return state | (nest("shape", self.thread_model.state()) if self.thread_model else {})

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        base_models = BaseModels.from_state(unnest("panel", state), embeddings)
        words = base_models.features.get("words") or WordTfIdf(**unnest("words", state))
        assert isinstance(words, WordTfIdf)
        of_threads, blend = unnest("shape", state), Blend(**unnest("blend", state))
        thread_model = ThreadModel.from_state(of_threads) if of_threads else None
        return cls(state["classes"], state["handicaps"], words, base_models, blend, thread_model)
