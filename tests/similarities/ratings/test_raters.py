import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from similarities import ProximityMatrix, consensus
from similarities.ratings import gathering

pytestmark = pytest.mark.filterwarnings("error")
N = 30
TRUTH = pdist(np.random.default_rng(0).normal(size=(N, 3)))
IDS = [f"o{i}" for i in range(N)]


def rater(seed, noise=0.3, share=0.6, slope=1.0, offset=0.0, only=True):
    """Simulated dissimilarities, with a blank diagonal."""
    rng = np.random.default_rng(seed)
    values = offset + slope * (TRUTH + noise * rng.normal(size=len(TRUTH)))
    matrix = squareform(np.where((rng.random(len(TRUTH)) < share) & only, values, np.nan))
    np.fill_diagonal(matrix, np.nan)
    return matrix


def upper(matrix):
    return squareform(np.asarray(matrix), checks=False)


def fidelity(result):
    return pd.Series(upper(result.matrix)).corr(pd.Series(TRUTH))


def as_table(matrices):
    rows = [
        (IDS[a], IDS[b], matrix[a, b], name)
        for name, matrix in matrices.items()
        for a, b in np.argwhere(np.triu(~np.isnan(matrix)))
    ]
    return pd.DataFrame(rows, columns=["a", "b", "value", "rater"])


def test_exact_raters_of_different_ranges_give_back_the_truth():
    """Standardizing each rater would fail here, since one saw close pairs and one far pairs."""
    near = rater(0, 0, 1, only=TRUTH < 2.2)
    far = rater(1, 0, 1, slope=-10, offset=100, only=TRUTH > 1.8)
    result = consensus([near, far])
    assert_allclose(upper(result.matrix), TRUTH, atol=1e-6)
    assert result.reversed.tolist() == [False, True]
    assert_allclose(result.agreement, 1)


@given(st.lists(st.tuples(st.floats(1e-3, 1e3), st.floats(-50, 50)), min_size=4, max_size=4))
def test_a_raters_units_do_not_matter(scales):
    plain = consensus([rater(r, 0.2 + r / 4) for r in range(4)])
    signs = [1, -1, 1, 1]
    result = consensus(
        [rater(r, 0.2 + r / 4, slope=signs[r] * s, offset=o) for r, (s, o) in enumerate(scales)]
    )
    assert_allclose(result.weights, plain.weights, atol=1e-5)
    assert fidelity(result) == pytest.approx(fidelity(plain), abs=1e-5)
    assert result.reversed.tolist() == [False, True, False, False]


def test_complete_ratings_give_the_weighted_mean_and_its_correlations():
    matrices = [rater(r, 0.5, share=1) for r in range(3)]
    result = consensus(matrices)
    X = np.array([upper(matrix) for matrix in matrices])
    Z = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    weights = result.weights.to_numpy()
    assert np.corrcoef(weights @ Z, upper(result.matrix))[0, 1] > 0.9999
    others = [np.corrcoef(z, weights @ Z - w * z)[0, 1] for z, w in zip(Z, weights, strict=True)]
    assert_allclose(result.agreement, others, atol=1e-3)


def test_careless_raters_rank_last_and_do_no_harm():
    good = [rater(r, 0.2 + r / 5, share=0.8) for r in range(5)]
    careless = [rater(r, 1e6, share=0.8) for r in range(5, 12)]
    result = consensus(careless + good)
    assert set(result.agreement.nsmallest(7).index) == set(range(7))
    assert result.weights[:7].sum() < 0.05
    assert result.weights.sum() == pytest.approx(1)
    assert fidelity(result) > fidelity(consensus(good)) - 0.01


def test_a_crowd_that_hardly_overlaps_two_by_two_is_aligned():
    signs = np.where(np.arange(90) % 3 == 1, -1, 1)
    result = consensus([rater(r, share=0.06, slope=s, offset=r) for r, s in enumerate(signs)])
    assert_array_equal(result.reversed, signs < 0)
    assert fidelity(result) > 0.97


def test_every_form_of_the_ratings_gives_the_same():
    matrices = {"ann": rater(0), "bo": rater(1, slope=9), "cy": rater(2, 0.6)}
    stack = np.dstack(list(matrices.values()))
    expected = consensus(ProximityMatrix(stack, IDS, IDS), raters=matrices)
    frames = {
        name: pd.DataFrame(matrix, IDS, IDS).sample(frac=1, random_state=len(name))
        for name, matrix in matrices.items()
    }
    table = as_table(matrices)
    typed = table.assign(a=" " + table["b"], b=table["a"], value=table["value"].map(repr))
    typed = typed.rename(columns={"rater": "Rater "}).assign(note="").iloc[:, ::-1]
    for form in frames, table, typed, pd.concat([table, table]):
        result = consensus(form)
        assert_allclose(result.matrix.select(IDS).values, expected.matrix.values, atol=1e-9)
        pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame())
    assert_array_equal(np.isnan(expected.matrix.values), np.isnan(stack).all(axis=2))
    assert "3 raters" in repr(expected)
    assert "cy" in repr(expected)


def test_raters_may_cover_different_objects():
    frames = [pd.DataFrame(rater(r, share=1), IDS, IDS) for r in range(2)]
    result = consensus({"x": frames[0].iloc[:20, :20], "y": frames[1].iloc[10:, 10:]})
    assert result.matrix.row_ids == tuple(IDS)
    assert np.isnan(result.matrix[0, 29])
    assert result.pairs.tolist() == [190, 190]
    assert fidelity(result) > 0.9


def test_a_reversal_is_reported_even_from_three_pairs():
    result = consensus([squareform(values).tolist() for values in ([1, 3, 5], [9, 7, 1])])
    assert result.reversed.tolist() == [False, True]


def test_numeric_ids_survive_a_blank_row():
    table = pd.DataFrame({"a": [1, 1, None], "b": [2, 7, None], "value": [3, 4, None], "rater": 0})
    assert consensus(table).matrix.row_ids == ("1", "2", "7")


def test_one_rater_is_returned_as_given():
    D = squareform(TRUTH)
    result = consensus({"only": D})
    assert_allclose(result.matrix.values, D, atol=1e-12)
    assert np.isnan(result.agreement["only"])


@pytest.mark.parametrize("similar", [1, 2])
def test_the_diagonal_is_the_most_alike_value_of_the_majoritys_kind(similar):
    matrices = []
    for r in range(3):
        slope, offset = (-1, 9) if r < similar else (5, 0)
        matrices.append(rater(r, slope=slope, offset=offset))
        np.fill_diagonal(matrices[-1], offset)
    M = consensus(matrices).matrix.values
    assert (np.diag(M) == (np.nanmax(M) if similar == 2 else 0)).all()
    assert np.nanmin(M) >= 0


def test_a_declared_kind_is_kept_and_overrules_a_placeholder_diagonal():
    stack = np.dstack([rater(r, slope=-1, offset=9) for r in range(2)])
    stack[np.diag_indices(N)] = 0
    matrix = consensus(ProximityMatrix(stack, kind="similarity")).matrix
    assert matrix.kind == "similarity"
    assert matrix[0, 0] == np.nanmax(matrix.values)


def test_raters_who_share_nothing_are_named_and_oriented_by_their_diagonals():
    first = np.arange(len(TRUTH)) % 2 == 0
    matrices = {"x": rater(0, only=first), "y": rater(1, slope=-3, offset=20, only=~first)}
    np.fill_diagonal(matrices["x"], 0)
    np.fill_diagonal(matrices["y"], 20)
    with pytest.warns(UserWarning, match="'y' share too few pairs"):
        result = consensus(matrices)
    assert result.reversed.tolist() == [False, True]
    assert fidelity(result) > 0.9


def test_a_rater_who_always_says_the_same_is_left_out():
    with pytest.warns(UserWarning, match="'flat' never gave two different"):
        result = consensus({"flat": np.full((N, N), 0.1), "x": rater(0), "y": rater(1)})
    assert result.weights["flat"] == 0
    assert_allclose(result.matrix.values, consensus([rater(0), rater(1)]).matrix.values)


TABLE = pd.DataFrame({"a": ["x", "x"], "b": ["y", "z"], "value": [1.0, 2.0], "rater": "ann"})


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        (np.ones((3, 5, 5)), "raters come first"),
        (np.ones((5, 5)), "objects × objects × raters"),
        (np.ones((5, 5, 2)), "nothing to combine"),
        ({}, "no raters"),
        ({"x": np.ones((3, 3)), "y": np.ones((4, 4))}, "rater 'y'.* lined up"),
        ({"x": pd.DataFrame(rater(0), IDS, IDS), "y": rater(1)}, "rater 'y'.* lined up"),
        (
            {"x": np.tril(np.arange(16.0).reshape(4, 4)) + np.diag([np.nan], 3)},
            "triangle .* 'x' is all zeros",
        ),
        (TABLE.drop(columns="rater"), "needs the columns"),
        (TABLE.iloc[:0], "nothing to combine"),
        (TABLE.assign(value=["1", "high"]), "Row 1 has 'high' in the column 'value'"),
        (TABLE.assign(b=["y", None]), "Row 1 .* column 'b'"),
        (TABLE.assign(value=[1, np.inf]), "'ann' gave 'x' and 'z' an infinite"),
    ],
)
def test_bad_ratings_are_named(ratings, message):
    with pytest.raises(ValueError, match=message):
        consensus(ratings)


def test_names_and_limits_are_checked(monkeypatch):
    with pytest.raises(ValueError, match="2 raters"):
        consensus([rater(0), rater(1)], raters=["x", "x"])
    monkeypatch.setattr(gathering, "MOST_OBJECTS", 2)
    with pytest.raises(ValueError, match=r"3 objects .* limits"):
        consensus(TABLE)
