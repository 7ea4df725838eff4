import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.schemes.one_against_one import OneAgainstOne
from simsvc.search.judges import Outcome

TWO = OneAgainstOne(np.arange(2))


@given(st.integers(2, 7), st.integers(0, 1000))
def test_consistent_pairs_couple_to_the_probabilities_that_made_them(k, seed):
    scores = np.random.default_rng(seed).normal(size=(5, k))
    first, second = np.triu_indices(k, 1)
    calibration = Calibration(slope=2.0)
    logits = OneAgainstOne(np.arange(k)).logits(2 * (scores[:, second] - scores[:, first]))
    assert_allclose(calibration.probabilities(logits), softmax(2 * scores, axis=1))


@given(st.integers(2, 7), st.integers(0, 1000))
def test_a_margin_is_the_lead_over_the_nearest_rival(k, seed):
    rng = np.random.default_rng(seed)
    scores, codes = rng.normal(size=(5, k)), rng.integers(k, size=5)
    first, second = np.triu_indices(k, 1)
    (outcome,) = Outcome.each((scores[:, second] - scores[:, first])[None], codes, k)
    expected = [row[c] - np.delete(row, c).max() for row, c in zip(scores, codes, strict=True)]
    assert_allclose(outcome.margins, expected)


def test_recovers_the_slope_and_the_floor():
    rng = np.random.default_rng(0)
    decisions = rng.normal(size=(40_000, 1))
    codes = (rng.random(40_000) < 0.05 + 0.9 * expit(5 * decisions[:, 0])).astype(int)
    found = fit_calibration(TWO, decisions, codes, np.ones(40_000), 40_000)
    assert (found.slope, found.floor) == pytest.approx((5, 0.1), rel=0.1)


def test_flawless_decisions_do_not_give_certainty():
    codes = np.arange(20) % 2
    found = fit_calibration(TWO, 2.0 * codes[:, None] - 1, codes, np.ones(20), 20)
    assert 0.85 < found.probabilities(TWO.logits(np.array([[50.0]])))[0, 1] < 0.99
