import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from similarities import fit_completion, suggest_pairs

POINTS = np.random.default_rng(0).normal(size=(70, 3))
D = cdist(POINTS, POINTS)
TRAINING, NEW = D[:50, :50], D[50:, :50]
IDS = [f"o{i}" for i in range(50)]


def only(row, chosen):
    return np.where(np.isin(np.arange(len(row)), chosen), row, np.nan)


def test_each_suggestion_removes_the_most_variance_from_the_row():
    _, completion = fit_completion(TRAINING)
    signal = completion.loadings @ completion.loadings.T

    def explained(chosen):
        observed = signal[np.ix_(chosen, chosen)] + completion.noise**2 * np.eye(len(chosen))
        return np.trace(signal[:, chosen] @ np.linalg.solve(observed, signal[chosen]))

    expected = []
    for _ in range(4):
        expected.append(
            max(set(range(50)) - set(expected), key=lambda j: explained([*expected, j]))
        )
    assert suggest_pairs(TRAINING, n=4) == expected


def test_suggested_ratings_tell_more_than_random_ones():
    _, completion = fit_completion(TRAINING)
    rng = np.random.default_rng(0)
    first = suggest_pairs(TRAINING, n=3)
    suggested = [only(row, first + suggest_pairs(TRAINING, only(row, first), 3)) for row in NEW]
    random = [only(row, rng.permutation(50)[:6]) for row in NEW]
    errors = [np.std(completion.fill(rows) - NEW) for rows in (suggested, random)]
    assert errors[0] < 0.8 * errors[1]


def test_ids_go_in_and_come_out_and_nothing_is_suggested_twice():
    by_position = suggest_pairs(TRAINING, only(NEW[0], [7, 2]), 100)
    assert sorted(by_position) == sorted(set(range(50)) - {7, 2})
    triangle = pd.DataFrame(np.where(np.tri(50, k=-1) > 0, TRAINING, np.nan), IDS, IDS)
    known = {"o7": NEW[0, 7], "o2": NEW[0, 2]}
    for form in known, pd.Series(known), pd.DataFrame([known]):
        assert suggest_pairs(triangle, form, 100) == [IDS[j] for j in by_position]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NEW,), "same objects"),
        ((TRAINING, [1.0, 2.0]), "each of the 50"),
        ((TRAINING, {0: np.inf}), "finite"),
        ((TRAINING, {"nobody": 1}), "'nobody' not found"),
        ((TRAINING, None, -1), "number of suggestions"),
        ((pd.DataFrame([[0, None], [None, 0]], ["x", "y"], ["x", "y"]),), "'x', 'y' have no"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        suggest_pairs(*arguments)
