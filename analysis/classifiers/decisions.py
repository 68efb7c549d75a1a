"""What is taken from each class's logit before the highest one names the label."""

import numpy as np
from scipy.special import softmax

from analysis.arrays import Floats
from analysis.classifiers.inputs import Population, Training

# Classes are evened out only if that raises balanced accuracy, above chance, by this share.
_WORTH_EVENING_OUT = 0.03
# The shares are only estimates. If the likeliest labels come this near them, they stay.
_NEAR_ENOUGH = 0.1
_ROUNDS, _MOST_ROWS = 20, 50_000


def handicaps(training: Training, logits: Floats) -> Floats:
    if training.population is None:
        return _evening_out(training, logits)
    shares = estimated_shares(training, training.population, softmax(logits, axis=1))
    rows = np.random.default_rng(0).permutation(len(logits))[:_MOST_ROWS]
    logits, counts = logits[rows], training.population.counts[rows]
    if np.allclose(_wins(logits, counts), shares, rtol=_NEAR_ENOUGH):
        return np.zeros(len(shares))
    return matching_counts(logits, counts, shares)


def like(training: Training, logits: Floats, others: Floats) -> Floats:
    """Handicaps with which `logits` name each label as often as `others` do, on labelled rows."""
    rows = np.flatnonzero(training.labels >= 0)[:_MOST_ROWS]
    counts = np.ones(len(rows))
    return matching_counts(logits[rows], counts, _wins(others[rows], counts))


def estimated_shares(training: Training, population: Population, chances: Floats) -> Floats:
    """The mean probabilities, corrected by their errors on the random labels."""
    shares = np.average(chances, axis=0, weights=population.counts)
    if population.weights.any():
        errors = (training.labels[:, None] == np.arange(len(training.classes))) - chances
        shares = np.maximum(shares + np.average(errors, axis=0, weights=population.weights), 0)
    normalised: Floats = shares / shares.sum()
    return normalised


def matching_counts(logits: Floats, counts: Floats, shares: Floats) -> Floats:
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
