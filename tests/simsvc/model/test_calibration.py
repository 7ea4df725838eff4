import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.schemes.one_against_one import OneAgainstOne

TWO = OneAgainstOne(np.arange(2))


@given(st.integers(2, 7), st.integers(0, 1000))
def test_consistent_pairs_couple_to_the_probabilities_that_made_them(k, seed):
    scores = np.random.default_rng(seed).normal(size=(5, k))
    first, second = np.triu_indices(k, 1)
    calibration = Calibration(slope=2.0)
    logits = OneAgainstOne(np.arange(k)).logits(2 * (scores[:, second] - scores[:, first]))
    assert_allclose(calibration.probabilities(logits), softmax(2 * scores, axis=1))


def against_the_rest(decisions):
    return np.column_stack([-decisions, decisions])


def test_recovers_the_slope_the_floor_and_the_offset():
    rng = np.random.default_rng(0)
    decisions = rng.normal(size=40_000)
    codes = (rng.random(40_000) < 0.05 + 0.9 * expit(5 * decisions - 2)).astype(int)
    found = fit_calibration(against_the_rest(decisions), codes, np.ones(40_000), 40_000, True)
    assert (found.slope, found.floor, found.shift(1, 0)) == pytest.approx((5, 0.1, -0.4), rel=0.1)


def test_flawless_decisions_do_not_give_certainty():
    codes = np.arange(20) % 2
    found = fit_calibration(against_the_rest(2.0 * codes - 1), codes, np.ones(20), 20, False)
    assert 0.85 < found.probabilities(found.logits(TWO, np.array([[50.0]])))[0, 1] < 0.99


def test_a_class_that_was_never_held_out_keeps_its_chance():
    codes = np.arange(30) % 2
    found = fit_calibration(2 * np.eye(3)[codes] - 1, codes, np.ones(30), 30, True)
    assert found.offsets[2] == 0
