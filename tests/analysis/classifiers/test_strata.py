import numpy as np
import pytest

from analysis.estimates.strata import CellCounts, find_strata

OUTLETS, MONTHS = np.divmod(np.arange(120), 40)


def chances_found(chances, seed):
    """In three outlets of 40 months, with 500 comments in each."""
    comments = np.full(120, 500)
    labelled = np.random.default_rng(seed).binomial(comments, chances)
    strata = find_strata(CellCounts(OUTLETS, MONTHS, np.arange(120), comments, labelled))
    return (np.bincount(strata, labelled) / np.bincount(strata, comments))[strata]


def test_an_even_draw_leaves_each_outlet_whole():
    assert np.mean([len(set(chances_found(0.01, seed))) <= 3 for seed in range(100)]) >= 0.95


@pytest.mark.parametrize(
    "chances",
    [
        np.array([0.005, 0.02, 0.1])[OUTLETS],
        np.where(MONTHS < 30, 0.02, 0),
        np.where(MONTHS == 17, 0.2, 0.01),
        np.where(np.arange(120) < 50, 1, 0),
    ],
    ids=["by outlet", "none of the newest", "one month topped up", "the start of a file"],
)
def test_uneven_chances_are_found(chances):
    assert np.isclose(chances_found(chances, 0), chances, rtol=0.3).mean() > 0.97
