import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone

from similarities import Lookup, ProximityMatrix, pairwise
from similarities.engine import Blocks, diagonal
from similarities.testing import check_measure

condensed = pdist(np.random.default_rng(0).random((150, 2)))
D = squareform(condensed)
frame = pd.DataFrame(np.arange(9.0).reshape(3, 3), ["007", "NA", "c"], ["007", "NA", "c"])


def test_objects_are_ids_whatever_the_order_of_the_columns():
    lookup = Lookup(frame.iloc[:, ::-1])
    assert_array_equal(pairwise(lookup, ["c", "007"]), [[8, 6], [2, 0]])
    assert lookup("NA", "c") == 5
    assert not lookup.symmetric
    check_measure(lookup, frame.index)


@pytest.mark.parametrize(
    "ids", [[3, 1], ["3", "1"], np.array([3.0, 1.0]), [[3], [1]], pd.DataFrame({"id": [3, 1]})]
)
def test_numbers_are_positions_only_where_there_are_no_ids(ids):
    assert_array_equal(pairwise(Lookup(D), ids), D[np.ix_([3, 1], [3, 1])])
    named = pd.DataFrame([[1.0, 2], [3, 4]], [3, 1], [3, 1])
    assert_array_equal(pairwise(Lookup(named), ids), named)


@given(
    st.sampled_from([np.tril, np.triu]), st.sampled_from([0, np.nan, 999, -1]), st.integers(2, 150)
)
def test_one_triangle_is_mirrored(half, blank, n):
    n = max(n, 4) if blank in (999, -1) else n  # three equal cells may be chance
    lookup = Lookup(np.where(half(np.ones((n, n))), D[:n, :n], blank))
    assert lookup.symmetric
    assert_array_equal(pairwise(lookup, range(n), list(range(n))), D[:n, :n])


def test_a_condensed_vector_in_single_precision():
    values = pairwise(Lookup(condensed.astype(np.float32)), range(150))
    assert values.dtype == np.float32
    assert_array_equal(values, D.astype(np.float32))


def test_other_gaps_are_passed_on():
    gappy = D.copy()
    gappy[140, 3] = np.nan
    assert_array_equal(pairwise(Lookup(gappy), range(150), allow_nan=True), gappy)
    with pytest.raises(ValueError, match=r"objects 140 and 3 .* NaN"):
        pairwise(Lookup(gappy), range(150))


def test_a_rectangle_has_one_direction_for_new_objects():
    lookup = Lookup(frame.iloc[:, :2])
    blocks = Blocks(lookup, ["NA", "c"], ["007", "NA"], allow_nan=True)
    assert_array_equal(blocks(), [[3, 4], [6, 7]])
    assert_array_equal(blocks.reverse(), [[1, 4], [np.nan, np.nan]])
    assert_array_equal(diagonal(lookup, ["NA", "c"], allow_nan=True), [4, np.nan])


def test_copies_share_the_matrix_and_its_kind():
    matrix = ProximityMatrix(D, kind="dissimilarity")
    twin = clone(Lookup(matrix).fit([0]))
    assert twin.matrix is matrix and twin.kind == "dissimilarity"
    assert len(pickle.dumps(twin)) < 1.2 * D.nbytes
    assert twin.set_params(matrix=2 * D)(1, 2) == 2 * D[1, 2]


@pytest.mark.parametrize(
    ("matrix", "objects", "message"),
    [
        (frame, ["c", 7], "'7' not found .* '007'"),
        (D, [-1], "'-1' not found"),
        (D, D, "Pass the IDs"),
        (np.ones((2, 2, 3)), [0], "stack of 3"),
    ],
)
def test_bad_input_is_explained(matrix, objects, message):
    with pytest.raises(ValueError, match=message):
        pairwise(Lookup(matrix), objects)


def test_a_sparse_matrix_gives_nan_where_nothing_is_stored():
    graph = sparse.csr_array(([0.0, 2.0, 3.0], [0, 1, 0], [0, 2, 3]))
    assert_array_equal(pairwise(Lookup(graph), [0, 1], allow_nan=True), [[0, 2], [3, np.nan]])


def test_values_cached_for_an_unmirrored_padding_are_not_served():
    lower = np.tri(150, dtype=bool)
    assert_array_equal(Lookup(np.where(lower, D, 999)).cache_key()[0], D)
    assert_array_equal(Lookup(np.tril(D)).cache_key()[0], np.tril(D))
