"""A classifier: the members that help, blended on their out-of-fold scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from analysis.arrays import Floats, Integers, State, nest, unnest
from analysis.classifiers import decisions, threads
from analysis.classifiers.blending import Blend, Jury
from analysis.classifiers.features.words import Words
from analysis.classifiers.inputs import Comments, Embeddings, Flags, Shape, Training
from analysis.classifiers.learners import Linear
from analysis.classifiers.members import BASELINE, KINDS, MEMBERS, kinds_of
from analysis.classifiers.panel import FoldPanels, Panel
from analysis.classifiers.sampling import assign_folds, fold_count, is_in_dominant_group
from analysis.classifiers.stopwatch import Stopwatch
from analysis.classifiers.threads import ShapeMember, readings_of
from analysis.text.corpus import Corpus, numbers_in

NO_LABEL = -1
MAX_ROWS = max(kind.max_rows for kind in KINDS.values())
MAX_THREAD_ROWS = 120_000
# Beside that of its kind of features, which members share.
_COST_OF_A_MEMBER = 0.25
# If fewer labels share their thread with another, folds of threads are as good as folds of rows.
_SHARE_WITH_THREAD_MATES = 0.1
_FEWEST_TITLES = 20
# Up to this many, the members that labels have chosen do better on those labels than they deserve.
_MOST_LABELS_THAT_FLATTER = 2000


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
    # A labelled row's first is by a fit that saw no label of its thread, and is measured on. Its
    # second is published: that is by members that left out only its own fold.
    out_of_fold: Predictions
    left_out: Predictions
    member_labels: dict[str, Integers]  # Out of fold, of each candidate alone, for `judged_rows`.
    judged_rows: Integers
    is_calibrated: bool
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
    def fit(
        cls, training: Training, embeddings: Embeddings, members: Sequence[str] = tuple(MEMBERS)
    ) -> Fit:
        # BLAS's own threads would compete with ours, and make sums depend on the machine.
        with threadpool_limits(1, "blas"):
            return _fit(training, embeddings, members)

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


def _fit(training: Training, embeddings: Embeddings, members: Sequence[str]) -> Fit:
    comments, labels = training.comments, training.labels
    folds = assign_folds(labels, training.groups, fold_count(int(np.sum(labels >= 0))))
    watch = Stopwatch()
    candidates = FoldPanels.fit(training, folds, embeddings, watch, _candidates(training, members))
    everyone = candidates.mean()
    names = list(everyone.members)

    jury = Jury.of(training, folds, is_slow=bool(embeddings.tuning_seconds))
    judged = candidates.out_of_fold(training, folds, jury.rows)
    cost_of = partial(_cost, names)
    chosen = jury.choose(judged, cost_of)
    kept = [names[place] for place in chosen]
    scores = np.zeros((len(kept), len(labels), len(training.classes)), np.float32)
    scores[:, jury.rows] = judged[chosen]
    pool = np.flatnonzero((labels < 0) & (comments.shape is None))
    others = np.setdiff1d(np.arange(len(labels)), np.append(jury.rows, pool))
    scores[:, others] = candidates.only(kept).out_of_fold(training, folds, others)
    blend, logits = jury.blend(scores, folds)
    if len(jury.rows) <= _MOST_LABELS_THAT_FLATTER and len(np.unique(jury.folds)) > 1:
        logits[jury.rows] = jury.blind_logits(judged, cost_of)

    panel, left_out, is_refitted = everyone.only(kept), logits, False
    if len(pool):
        # Shares are corrected by the errors on labelled comments, so those have to be scored just
        # as the others are: by the same blend, and with what their thread's other labels teach.
        if is_refitted := _has_thread_mates(training) and not _has_networks(kept):
            panel, scores = _refit_by_rows(training, embeddings, kept)
            blend = jury.weigh(scores)
        scores[:, pool] = panel.scores(comments.take(pool))
        left_out = blend.logits(scores)

    shape, is_shape_kept, readings = None, False, readings_of(comments.texts, logits)
    with watch.timing(threads.NAME):
        fitted = comments.shape and ShapeMember.fit(training, folds, jury, readings)
    if fitted:
        shape, its_logits, is_shape_kept = fitted
        logits = left_out = its_logits if is_shape_kept else logits
    words = everyone.features["words"]
    assert isinstance(words, Words)
    stack = Stack(
        training.classes,
        decisions.handicaps(training, left_out),
        words,
        panel,
        blend,
        shape if is_shape_kept else None,
    )

    def examine(comments: Comments) -> Exam:
        watch = Stopwatch()
        scores = everyone.scores(comments, watch)
        labels = dict(zip(names, scores.argmax(axis=2), strict=True))
        logits = stack.text_logits(comments) if is_refitted else blend.logits(scores[chosen])
        if shape and comments.shape:
            with watch.timing(threads.NAME):
                its_logits = shape.logits(comments.shape, readings_of(comments.texts, logits))
            labels[threads.NAME] = (its_logits - stack.handicaps).argmax(axis=1)
            logits = its_logits if is_shape_kept else logits
        return Exam(stack.decide(comments.texts, logits), labels, watch)

    baseline = everyone.members[BASELINE]
    assert isinstance(baseline, Linear)
    seconds = {name: watch[name] for name in [*names, *([threads.NAME] if shape else [])]}
    own = decisions.like(training, logits, left_out - stack.handicaps) if len(pool) else None
    return Fit(
        stack,
        (stack if own is None else replace(stack, handicaps=own)).decide(comments.texts, logits),
        stack.decide(comments.texts, left_out),
        dict(zip(names, judged.argmax(axis=2), strict=True)),
        jury.rows,
        jury.is_of_people,
        examine,
        seconds,
        readings,
        baseline.weights,
    )


def _candidates(training: Training, members: Sequence[str]) -> list[str]:
    """A few titles teach nothing of others, and that of a split thread gives its labels away."""
    thread_count = len(np.unique(training.groups[training.labels >= 0]))
    has_split_thread = is_in_dominant_group(training.labels, training.groups).any()
    may_read_titles = thread_count >= _FEWEST_TITLES and not has_split_thread
    return [n for n in members if may_read_titles or not KINDS[MEMBERS[n].kind].reads_titles]


def _has_thread_mates(training: Training) -> bool:
    groups = training.groups[training.labels >= 0]
    return len(np.unique(groups)) < (1 - _SHARE_WITH_THREAD_MATES) * len(groups)


def _has_networks(names: list[str]) -> bool:
    return any(KINDS[kind].is_network for kind in kinds_of(names))


def _refit_by_rows(
    training: Training, embeddings: Embeddings, names: list[str]
) -> tuple[Panel, Floats]:
    """Returns the members as fitted on folds of single rows, and their out-of-fold scores."""
    labels, rows = training.labels, np.flatnonzero(training.labels >= 0)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    folds = assign_folds(labels, shuffled, fold_count(len(rows)))
    panels = FoldPanels.fit(training, folds, embeddings, Stopwatch(), names).only(names)
    scores = np.zeros((len(names), len(labels), len(training.classes)), np.float32)
    scores[:, rows] = panels.out_of_fold(training, folds, rows)
    return panels.mean(), scores


def _cost(candidates: list[str], places: list[int]) -> float:
    names = [candidates[place] for place in places]
    return sum(KINDS[kind].cost for kind in kinds_of(names)) + _COST_OF_A_MEMBER * len(names)
