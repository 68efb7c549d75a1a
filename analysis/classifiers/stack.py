"""A classifier: the members that help, blended on their out-of-fold scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers import threads
from analysis.classifiers.blending import Blend, Jury
from analysis.classifiers.features.words import Words
from analysis.classifiers.inputs import Comments, Embeddings, Flags, Shape, Training
from analysis.classifiers.learners import Linear
from analysis.classifiers.members import BASELINE, KINDS, kinds_of
from analysis.classifiers.panel import FoldPanels, Panel
from analysis.classifiers.sampling import assign_folds, fold_count
from analysis.classifiers.stopwatch import Stopwatch
from analysis.classifiers.threads import ShapeMember, readings_of
from analysis.text.corpus import Corpus, numbers_in

NO_LABEL = -1
MAX_ROWS = max(kind.max_rows for kind in KINDS.values())
MAX_THREAD_ROWS = 120_000
# Beside that of its kind of features, which members share.
_COST_OF_A_MEMBER = 0.25
# Of the balanced accuracy above chance. For less, evening out is not worth its added mistakes.
_WORTH_EVENING_OUT = 0.03


class Predictions(NamedTuple):
    labels: Integers  # Places in `Stack.classes`, or NO_LABEL.
    probabilities: Floats  # Rows by classes.


class Exam(NamedTuple):
    """Of the stack, and of each candidate alone, also those that were not kept."""

    said: Predictions
    member_labels: dict[str, Integers]
    member_seconds: dict[str, float]


class Fit(NamedTuple):
    stack: "Stack"
    out_of_fold: Predictions  # For every row of the training set.
    examine: Callable[[Comments], Exam]
    member_seconds: dict[str, float]
    readings: Floats  # Out of fold too.
    word_weights: Floats  # Of the bag of words: `stack.words` by classes.


@dataclass(frozen=True)
class Stack:
    classes: list[str]
    handicaps: Floats  # Taken from the logits before a label is chosen.
    words: Words  # All that it has read, whichever members were kept.
    panel: Panel
    blend: Blend
    shape: ShapeMember | None

    @classmethod
    def fit(cls, training: Training, embeddings: Embeddings) -> Fit:
        # BLAS's own threads would compete with ours, and make sums depend on the machine.
        with threadpool_limits(1, "blas"):
            return _fit(training, embeddings)

    @property
    def member_names(self) -> list[str]:
        return [*self.panel.members, *([threads.NAME] if self.shape else [])]

    @property
    def uses_titles(self) -> bool:
        return any(KINDS[kind].reads_titles for kind in self.panel.features)

    @property
    def uses_encoder(self) -> bool:
        return any(KINDS[kind].needs_encoder for kind in self.panel.features)

    def text_logits(self, comments: Comments) -> Floats:
        return self.blend.logits(self.panel.scores(comments))

    def logits(self, comments: Comments) -> Floats:
        logits = self.text_logits(comments)
        if self.shape and comments.shape:
            return self.shape.logits(comments.shape, readings_of(comments.texts, logits))
        return logits

    def predict_in_threads(self, shape: Shape, readings: Floats) -> Predictions:
        """As `predict`, from texts that have been read before."""
        assert self.shape
        return self._likeliest(self.shape.logits(shape, readings))

    def predict(self, comments: Comments) -> Predictions:
        return self.decide(comments.texts, self.logits(comments))

    def decide(self, texts: Corpus, logits: Floats) -> Predictions:
        """A text with nothing familiar in it gets no label, rather than a plausible guess."""
        said = self._likeliest(logits)
        if not self.shape:
            said.labels[~self._is_familiar(texts)] = NO_LABEL
        return said

    def _likeliest(self, logits: Floats) -> Predictions:
        """As if all classes were equally common, so that rare ones count."""
        return Predictions((logits - self.handicaps).argmax(axis=1), softmax(logits, axis=1))

    def unknown_share(self, corpus: Corpus) -> float:
        is_unknown = corpus.look_up(self.words.vocabulary) < 0
        return float(is_unknown.sum() / max(len(is_unknown), 1))

    def _is_familiar(self, texts: Corpus) -> Flags:
        is_known = numbers_in(self.words.vocabulary, texts.terms) >= 0
        unknown = np.flatnonzero(~is_known)
        for features in self.panel.features.values():
            is_known[unknown] |= features.knows_part_of([texts.spellings[i] for i in unknown])
        known_so_far = np.append(0, np.cumsum(is_known[texts.tokens], dtype=np.int32))
        return np.diff(known_so_far[texts.bounds]) > 0

    def state(self) -> State:
        """All but the Doc2Vec version and the encoder, which are models of their own."""
        state = {"classes": self.classes, "handicaps": self.handicaps}
        state |= nest("panel", self.panel.state()) | nest("blend", self.blend._asdict())
        if "words" not in self.panel.features:
            state |= nest("words", self.words.state())
        return state | (nest("shape", self.shape.state()) if self.shape else {})

    @classmethod
    def from_state(cls, state: State, embeddings: Embeddings) -> Self:
        panel = Panel.from_state(unnest("panel", state), embeddings)
        words = panel.features.get("words") or Words(**unnest("words", state))
        assert isinstance(words, Words)
        shape = unnest("shape", state)
        return cls(
            state["classes"],
            state["handicaps"],
            words,
            panel,
            Blend(**unnest("blend", state)),
            ShapeMember.from_state(shape) if shape else None,
        )


def _fit(training: Training, embeddings: Embeddings) -> Fit:
    comments, labels = training.comments, training.labels
    folds = assign_folds(labels, training.groups, fold_count(int(np.sum(labels >= 0))))
    watch = Stopwatch()
    candidates = FoldPanels.fit(training, folds, embeddings, watch)
    everyone = candidates.mean()
    names = list(everyone.members)

    jury = Jury.of(training, folds, is_slow=bool(embeddings.tuning_seconds))
    judged = candidates.out_of_fold(training, folds, jury.rows)
    chosen = jury.choose(judged, lambda places: _cost([names[place] for place in places]))
    kept = [names[place] for place in chosen]
    scores = np.empty((len(kept), len(labels), len(training.classes)), np.float32)
    scores[:, jury.rows] = judged[chosen]
    others = np.setdiff1d(np.arange(len(labels)), jury.rows)
    scores[:, others] = candidates.only(kept).out_of_fold(training, folds, others)
    blend, logits = jury.blend(scores, folds)

    shape, is_shape_kept, readings = None, False, readings_of(comments.texts, logits)
    with watch.timing(threads.NAME):
        fitted = comments.shape and ShapeMember.fit(training, folds, jury, readings)
    if fitted:
        shape, its_logits, is_shape_kept = fitted
        logits = its_logits if is_shape_kept else logits
    words = everyone.features["words"]
    assert isinstance(words, Words)
    stack = Stack(
        training.classes,
        _handicaps(training, logits),
        words,
        everyone.only(kept),
        blend,
        shape if is_shape_kept else None,
    )

    def examine(comments: Comments) -> Exam:
        watch = Stopwatch()
        scores = everyone.scores(comments, watch)
        labels = dict(zip(names, scores.argmax(axis=2), strict=True))
        logits = blend.logits(scores[chosen])
        if shape and comments.shape:
            with watch.timing(threads.NAME):
                its_logits = shape.logits(comments.shape, readings_of(comments.texts, logits))
            labels[threads.NAME] = (its_logits - stack.handicaps).argmax(axis=1)
            logits = its_logits if is_shape_kept else logits
        return Exam(stack.decide(comments.texts, logits), labels, watch)

    baseline = everyone.members[BASELINE]
    assert isinstance(baseline, Linear)
    seconds = {name: watch[name] for name in [*names, *([threads.NAME] if shape else [])]}
    return Fit(
        stack, stack.decide(comments.texts, logits), examine, seconds, readings, baseline.weights
    )


def _cost(names: list[str]) -> float:
    return sum(KINDS[kind].cost for kind in kinds_of(names)) + _COST_OF_A_MEMBER * len(names)


def _shares(training: Training, logits: Floats) -> Floats:
    """Picked labels misstate the shares, but not a comment's chances, so those are added up."""
    if training.shares is not None:
        return np.maximum(training.shares, 1e-9)
    chances = softmax(logits, axis=1)
    is_given = (training.labels >= 0) & ~training.is_rule
    chances[is_given] = np.eye(len(training.classes))[training.labels[is_given]]
    shares: Floats = chances.mean(axis=0)
    return shares


def _handicaps(training: Training, logits: Floats) -> Floats:
    """Goes by the balanced accuracy that the probabilities promise, which few labels would blur."""
    handicaps, chances = np.log(_shares(training, logits)), softmax(logits, axis=1)
    recalls = chances / chances.sum(axis=0)
    plain, even = (
        np.take_along_axis(recalls, its.argmax(axis=1)[:, None], axis=1).sum() - 1
        for its in (logits, logits - handicaps)
    )
    return handicaps if plain < (1 - _WORTH_EVENING_OUT) * even else np.zeros_like(handicaps)
