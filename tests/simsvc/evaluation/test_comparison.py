import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from simsvc import InputError, SimilaritySVC, SimilaritySVCCV, compare, diagnose, evaluate

RNG = np.random.default_rng(0)
Y = np.arange(80) % 4
X = RNG.normal(size=(80, 2)) + 6 * np.column_stack([Y // 2, Y % 2])
D = cdist(X, X, "minkowski", p=0.5)
IDS = [f"o{i}" for i in range(80)]
QUICK = {"cv": 2, "repeats": 1}


def test_a_row_is_the_evaluation_of_its_candidate():
    table = compare({"matrix": D, "measure": "cosine"}, Y, X, estimator=SimilaritySVC(), **QUICK)
    for name, data, measure in ("matrix", D, "precomputed"), ("measure", X, "cosine"):
        alone = evaluate(data, Y, estimator=SimilaritySVC(measure), **QUICK)
        assert table.loc[name, alone.scores.columns].tolist() == alone.scores.iloc[0].tolist()
        missed = alone.predictions["nearest_label"] != alone.predictions["label"]
        assert table.loc[name, "nearest_neighbor"] == missed.mean()
    negative = table.loc["matrix", "negative_fraction"]
    assert negative == pytest.approx(diagnose(D).non_euclidean_fraction, abs=1e-6)


def test_the_mix_of_two_half_truths_beats_both():
    across, along = cdist(X[:, :1], X[:, :1]), np.exp(-cdist(X[:, 1:], X[:, 1:]) / 5)
    search = SimilaritySVCCV(conversion=["laplacian"], gamma=1.0, repair="clip", C=10.0, cv=2)
    table = compare({"across": across, "along": along}, Y, estimator=search, **QUICK)
    assert table.loc["mix", "error"] < 0.05
    assert np.isnan(table.loc["mix", "p_value"])
    assert (table.loc[["across", "along"], "p_value"] < 0.001).all()


def test_a_measure_is_mixed_with_a_hit_list():
    gaps = cdist(X[:, 1:], X[:, 1:])
    hits = sparse.csr_array(np.where(gaps < 2, 3 - gaps, 0) + np.diag(np.arange(80) / 80))
    search = SimilaritySVCCV(conversion=["laplacian"], gamma=1.0, repair="clip", C=10.0, cv=2)
    table = compare({"hits": hits, "across": "euclidean"}, Y, X[:, :1], estimator=search, **QUICK)
    assert table.loc["mix", "error"] < 0.1 < 0.3 < table["error"].iloc[:2].min()


def test_matrices_are_matched_by_their_ids():
    frame = pd.DataFrame(D, IDS, IDS)
    candidates = {"one": frame, "turned": frame.iloc[::-1, ::-1]}
    table = compare(candidates, pd.Series(Y, IDS), estimator=SimilaritySVC(), **QUICK)
    assert table.loc["one", "error"] == table.loc["turned", "error"] < 0.1
    assert table.loc["turned", "p_value"] == 1


def test_the_best_of_useless_matrices_does_not_beat_guessing():
    noise = np.random.default_rng(1).normal(size=(80, 2))
    table = compare(
        {"noise": cdist(noise, noise), "true": D}, Y, estimator=SimilaritySVC(), **QUICK
    )
    assert table["beats_guessing"].tolist() == [False, True]


def test_a_fault_names_its_candidate():
    frame = pd.DataFrame(D, IDS, IDS)
    with pytest.raises(InputError, match=r"short: .*o79"):
        compare({"whole": frame, "short": frame.iloc[:-1, :-1]}, Y)
    with pytest.raises(InputError, match="near is a measure, so give its objects"):
        compare({"near": "euclidean"}, Y)
    with pytest.raises(InputError, match="turned has its IDs in another order"):
        compare({"bare": D, "turned": frame.iloc[::-1, ::-1]}, pd.Series(Y, IDS))
    with pytest.raises(InputError, match="both is a list of measures"):
        compare({"both": ["cosine", "euclidean"]}, Y, X)
