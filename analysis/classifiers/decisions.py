"""What is taken from each class's logit before the highest one names the label."""

import numpy as np
from scipy.special import softmax

from analysis.arrays import Floats
from analysis.classifiers.inputs import Population, Training

# Classes are evened out only if that raises balanced accuracy, above chance, by this share.
_WORTH_EVENING_OUT = 0.03
# A label's count should be within a fifth of the truth. What the error of its estimated share
# leaves of that, up to a tenth, is left to evening out.
_COUNTS_WITHIN, _MOST_LEEWAY = 0.2, 0.1
_ROUNDS, _STEPS, _MOST_ROWS = 20, 30, 50_000


def handicaps(training: Training, logits: Floats) -> Floats:
    """Evens the classes out, as far as the counts of their labels stay near their shares."""
    evening_out = _evening_out(training, logits)
    if training.population is None:
        return evening_out
    shares, errors = _estimated_shares(training, training.population, softmax(logits, axis=1))
    leeway = np.clip(_COUNTS_WITHIN * shares - 2 * errors, 0, _MOST_LEEWAY * shares)
    rows = np.random.default_rng(0).permutation(len(logits))[:_MOST_ROWS]
    logits, counts = logits[rows], training.population.counts[rows]
    matching = _matching_counts(logits, counts, shares)
    steps = np.linspace(evening_out, matching, _STEPS)
    near = (its for its in steps if (abs(_wins(logits - its, counts) - shares) <= leeway).all())
    return next(near, matching)


def like(training: Training, logits: Floats, others: Floats) -> Floats:
    """Handicaps with which `logits` name each label as often as `others` do, on labelled rows."""
    rows = np.flatnonzero(training.labels >= 0)[:_MOST_ROWS]
    counts = np.ones(len(rows))
    return _matching_counts(logits[rows], counts, _wins(others[rows], counts))


def _estimated_shares(
    training: Training, population: Population, chances: Floats
) -> tuple[Floats, Floats]:
    """The mean probabilities, corrected by the random labels, with their standard errors."""
    shares = np.average(chances, axis=0, weights=population.counts)
    if not population.weights.any():
        return shares, np.zeros(len(shares))
    weights = population.weights / population.weights.sum()
    errors = (training.labels[:, None] == np.arange(len(training.classes))) - chances
    shares = np.maximum(shares + weights @ errors, 0)
    return shares / shares.sum(), np.sqrt(weights**2 @ errors**2)


def _matching_counts(logits: Floats, counts: Floats, shares: Floats) -> Floats:
    """Moves one class at a time, until each wins its share of the comments that `counts` counts."""
    found = np.zeros(len(shares))
    for _ in range(_ROUNDS if len(shares) > 2 else 1):
        for place in np.argsort(-shares, kind="stable"):
            leads = logits[:, place] - np.delete(logits - found, place, axis=1).max(axis=1)
            order = np.argsort(-leads, kind="stable")
            taken = np.append(0, np.cumsum(counts[order]))
            cut = np.abs(taken - shares[place] * taken[-1]).argmin()
            ranked = np.concatenate([[leads.max() + 1], leads[order], [leads.min() - 1]])
            found[place] = ranked[cut : cut + 2].mean()
        if np.allclose(_wins(logits - found, counts), shares, rtol=0.02, atol=1 / len(logits)):
            break
    return found


def _wins(logits: Floats, counts: Floats) -> Floats:
    shares: Floats = np.bincount(logits.argmax(axis=1), counts, logits.shape[1]) / counts.sum()
    return shares


def _evening_out(training: Training, logits: Floats) -> Floats:
    """Goes by the balanced accuracy that the probabilities promise, which few labels would blur."""
    chances = softmax(logits, axis=1)
    shares = chances.mean(axis=0) if training.shares is None else training.shares
    found, recalls = np.log(np.maximum(shares, 1e-9)), chances / chances.sum(axis=0)
    plain, even = (
        np.take_along_axis(recalls, its.argmax(axis=1)[:, None], axis=1).sum() - 1
        for its in (logits, logits - found)
    )
    return found if plain < (1 - _WORTH_EVENING_OUT) * even else np.zeros_like(found)
