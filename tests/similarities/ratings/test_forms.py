"""The three tools for ratings read every form of a matrix alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from similarities import ProximityMatrix, consensus, fit_completion, suggest_pairs

D = squareform(pdist(np.random.default_rng(0).random((20, 2))))
IDS = [f"item{i}" for i in range(20)]
TOOLS = {
    "completion": lambda M: fit_completion(M)[0],
    "consensus": lambda M: consensus([M, M]).matrix.values,
    "suggest": lambda M: suggest_pairs(M, {2: 0.3}),
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("padding", [np.nan, 0, 999, -1])
def test_a_padded_triangle_gives_what_the_whole_matrix_gives(tool, padding):
    lower = np.where(np.tri(20, dtype=bool), D, padding)
    for triangle in lower, lower.T:
        assert_allclose(TOOLS[tool](triangle), TOOLS[tool](D))


@pytest.mark.parametrize("tool", [*TOOLS.values(), lambda M: fit_completion(D)[1].fill(M)])
@pytest.mark.parametrize("hits", [sparse.csr_array(D), ProximityMatrix(D, missing="far")])
def test_absent_hits_are_not_taken_for_unknown_ratings(tool, hits):
    with pytest.raises(ValueError, match=r"far and not unrated.*missing='far'"):
        tool(hits)


def test_frames_are_matched_by_name():
    frame = pd.DataFrame(D, IDS, IDS)
    assert_array_equal(fit_completion(frame[IDS[::-1]])[0], D)
    known = {"item9": 0.1, "item2": 0.7}
    assert suggest_pairs(frame, pl.DataFrame([known])) == suggest_pairs(frame, known)
    a, b = np.triu_indices(20, 1)
    table = {"value": D[a, b], "rater": a % 1, "b": b, "a": a}
    found, expected = (consensus(library.DataFrame(table)).matrix for library in (pl, pd))
    assert found.to_frame().equals(expected.to_frame())


def test_an_object_whose_only_partner_is_left_out_gets_average_ratings():
    gappy = D.copy()
    gappy[0, 1:] = gappy[1:, 0] = np.nan
    filled, completion = fit_completion(gappy, allow_unrated=True)
    assert_allclose(filled[0, 1:], squareform(D[1:, 1:]).mean(), atol=1e-3)
    row = completion.fill(np.full((1, 20), np.nan), allow_unrated=True)
    assert_allclose(row[0], filled.mean(axis=0), atol=0.05)
