import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from similarities import fit_completion
from similarities.ratings import completion as module


def indefinite(n, noise=0.0, seed=0):
    """Rank 3, with one negative eigenvalue."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 3))
    errors = np.triu(rng.normal(size=(n, n)), 1) * noise
    M = (points * [1, 1, -1]) @ points.T
    return (M + M.T) / 2 + errors + errors.T


def remove(M, share, seed=0):
    gaps = np.triu(np.random.default_rng(seed).random(M.shape) < share, 2)
    return np.where(gaps | gaps.T, np.nan, M)


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_a_low_rank_indefinite_matrix_is_recovered():
    M = indefinite(80)
    holed = remove(M, 0.4)
    filled, _ = fit_completion(holed)
    assert np.quantile(abs(filled - M)[np.isnan(holed)], 0.99) < 0.01


def test_the_rank_and_the_noise_are_found():
    _, completion = fit_completion(remove(indefinite(150, noise=0.5), 0.3))
    assert completion.rank in (3, 4)
    assert completion.held_out_error == pytest.approx(0.5, rel=0.15)
    assert completion.mean_error > 1.5
    assert f"rank {completion.rank}" in repr(completion)


def test_many_equal_classes_do_not_stop_the_search_early():
    labels = np.arange(160) % 16
    M = (labels[:, None] == labels).astype(float)
    filled, _ = fit_completion(remove(M, 0.2))
    assert rms(filled - M) < 0.02


def test_the_diagonal_plays_no_part():
    holed = remove(indefinite(40, 0.1), 0.3)
    first, _ = fit_completion(holed)
    second, _ = fit_completion(holed + 1000 * np.eye(40))
    assert_allclose(second - 1000 * np.eye(40), first, atol=1e-9)


@given(
    st.integers(2, 25),
    st.floats(0, 0.9),
    st.integers(0, 99),
    st.sampled_from([np.float32, np.float64]),
)
def test_ratings_are_kept_and_gaps_stay_symmetric_and_in_range(n, share, seed, dtype):
    holed = remove(indefinite(n, 1.0, seed), share, seed).astype(dtype)
    before = holed.copy()
    filled, completion = fit_completion(holed, seed)
    gaps = np.isnan(holed)
    assert_array_equal(holed, before)
    assert filled.dtype == dtype
    assert_array_equal(filled[~gaps], holed[~gaps])
    assert_array_equal(filled, filled.T)
    assert ((completion.low <= filled[gaps]) & (filled[gaps] <= completion.high)).all()
    assert np.isfinite(completion.fill(holed)).all()
    assert_array_equal(fit_completion(holed, seed)[0], filled)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(unit):
    holed = remove(indefinite(40, 0.2), 0.3)
    assert_allclose(fit_completion(holed * unit)[0] / unit, fit_completion(holed)[0], atol=1e-3)


def test_a_constant_matrix_is_filled_with_its_value():
    filled, completion = fit_completion(remove(np.full((12, 12), 3.0), 0.4))
    assert (filled == 3).all()
    assert (completion.fill([[3] + [np.nan] * 11]) == 3).all()


@pytest.mark.parametrize("share", [0, 0.4])
def test_new_rows_are_filled_each_by_itself(share):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 2))
    D = cdist(points, points)
    _, completion = fit_completion(remove(D[:100, :100], share))
    rows = np.where(rng.random((20, 100)) < 0.7, np.nan, D[100:, :100])
    rows[0] = D[100, :100]
    filled, gaps = completion.fill(rows), np.isnan(rows)
    assert rms((filled - D[100:, :100])[gaps]) < 0.15 * D.std()
    assert_array_equal(filled[~gaps], rows[~gaps])
    assert_array_equal(completion.fill(rows[5:6]), filled[5:6])


def test_a_filled_row_is_the_gaussian_conditional_mean():
    M = indefinite(31, 0.3)
    _, completion = fit_completion(M[:30, :30])
    covariance = completion.loadings @ completion.loadings.T + completion.noise**2 * np.eye(30)
    gain = covariance[10:, :10] @ np.linalg.inv(covariance[:10, :10])
    expected = completion.mean[10:] + gain @ (M[30, :10] - completion.mean[:10])
    assert_allclose(completion.fill([[*M[30, :10], *[np.nan] * 20]])[0, 10:], expected)


def test_a_large_matrix_takes_its_rank_from_a_sample(monkeypatch):
    monkeypatch.setattr(module, "CELLS_FOR_RANK", 4000)
    holed = remove(indefinite(200, 0.1), 0.5)
    filled, _ = fit_completion(holed)
    assert np.median(abs(filled - indefinite(200))[np.isnan(holed)]) < 0.03


def test_a_completion_holds_arrays_and_plain_numbers_only():
    _, completion = fit_completion(indefinite(20).astype(np.float32))
    assert {type(value) for value in dataclasses.astuple(completion)} == {np.ndarray, int, float}


@pytest.mark.parametrize(
    ("M", "message"),
    [
        (np.ones((2, 3)), "square"),
        ([[0, 1, np.nan], [1, 0, np.nan], [np.nan, np.nan, 0]], "rows '2' .* no ratings"),
        ([[0, 1, 2], [1, 0, 3], [np.nan, 3, 0]], "Symmetrize"),
        ([[0, np.inf], [np.inf, 0]], "Cell 0, 1 is infinite"),
    ],
)
def test_bad_matrices_are_refused(M, message):
    with pytest.raises(ValueError, match=message):
        fit_completion(M)


def test_bad_rows_are_refused():
    _, completion = fit_completion(indefinite(5))
    with pytest.raises(ValueError, match="each of the 5 training objects"):
        completion.fill(np.ones((1, 4)))
    with pytest.raises(ValueError, match=r"rows '1' .* no ratings"):
        completion.fill([[1] * 5, [np.nan] * 5])
