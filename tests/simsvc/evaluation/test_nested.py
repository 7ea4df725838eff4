import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from similarities import Gaussian
from simsvc import SimilaritySVC, SimilaritySVCCV, evaluate
from simsvc.evaluation.neighbors import _votes

X, Y = make_blobs(60, centers=3, cluster_std=1.8, random_state=0)
D = cdist(X, X, "minkowski", p=0.5)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
QUICK = {"conversion": ["laplacian", "space"], "gamma": 1.0, "cv": 2}


def test_equals_scikit_learns_cross_validation():
    result = evaluate(D, Y, estimator=SimilaritySVCCV(**QUICK), cv=FOLDS)
    predicted = cross_val_predict(SimilaritySVCCV(**QUICK), D, Y, cv=FOLDS)
    assert 0 < result.error == pytest.approx(np.mean(predicted != Y))
    assert_array_equal(result.confusion, pd.crosstab(Y, predicted))
    assert set(result.often_wrong.index) == set(map(str, np.flatnonzero(predicted != Y)))
    assert result.baselines["majority class"] > 0.6
    assert result.spread == pytest.approx(np.std(result.split_errors["classifier"]))
    assert json.loads(json.dumps(result.to_dict()))["error"] == result.error
    assert "tuned k-NN" in repr(result)


def test_shuffled_labels_give_chance():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 10))
    result = evaluate(cdist(points, points), rng.permutation(120) % 2, cv=3, repeats=1)
    assert 0.4 < result.error < 0.65


def test_held_out_cells_leave_the_folds_model_unchanged(monkeypatch):
    models, fit = [], SimilaritySVCCV.fit
    monkeypatch.setattr(
        SimilaritySVCCV, "fit", lambda *a, **k: models.append(fit(*a, **k)) or models[-1]
    )
    rng = np.random.default_rng(0)
    gaps = np.triu(rng.random(D.shape) < 0.2, 1)
    first = np.where(gaps | gaps.T | np.eye(60, dtype=bool), np.nan, D)
    second = first.copy()
    second[45:] *= rng.uniform(1, 3, (15, 60))
    second[:, 45:] *= rng.uniform(1, 3, (60, 15))
    for matrix in (first, second):
        evaluate(matrix, Y, missing="complete", cv=[(np.arange(45), np.arange(45, 60))])
    models = [model for model in models if model.combine]  # not the baselines
    assert_array_equal(*(model.cv_results_["vote"] for model in models))
    for one, other in zip(*(model.model_.members for model in models), strict=True):
        assert_array_equal(one.weights, other.weights)
        assert_array_equal(one.intercept, other.intercept)


def test_a_mislabelled_object_is_named_first_by_its_id():
    points, y = make_blobs(30, centers=[[0, 0], [20, 0]], random_state=0)
    ids = [f"o{i}" for i in range(30)]
    labels = pd.Series(np.array(["a", "b"])[y], ids)
    true_label, labels["o7"] = labels["o7"], "ab"[1 - y[7]]
    triangle = pd.DataFrame(np.triu(cdist(points, points)), ids, ids)
    result = evaluate(triangle, labels[::-1], estimator=SimilaritySVC(), cv=3)
    assert result.often_wrong.index[0] == "o7"
    assert result.often_wrong.iloc[0].tolist() == [labels["o7"], true_label, 2, 2]


def test_a_function_is_called_once_for_each_pair():
    calls = []

    def gap(a, b):
        calls.append((a, b))
        return abs(a - b)

    evaluate(X[:20, 0], Y[:20], estimator=SimilaritySVC(gap), cv=2, n_jobs=1)
    assert len(calls) == len(set(calls)) == 400


def test_a_measures_scale_is_fitted_inside_each_split():
    far = X * np.where(np.arange(60) == 0, 300, 1)[:, None]  # one outlier that sets the scale
    result = evaluate(far, Y, estimator=SimilaritySVC(Gaussian()), cv=FOLDS)
    predicted = cross_val_predict(SVC(break_ties=True), far, Y, cv=FOLDS)
    assert result.error == pytest.approx(np.mean(predicted != Y), abs=0.02)


def test_groups_stay_together():
    rng = np.random.default_rng(0)
    points, y = np.repeat(rng.normal(size=(24, 8)), 3, axis=0), np.repeat(np.arange(24) % 2, 3)
    options = {"estimator": SimilaritySVC(C=100), "cv": 3, "repeats": 1}
    assert evaluate(cdist(points, points), y, **options).error < 0.2
    assert evaluate(cdist(points, points), y, groups=np.arange(72) // 3, **options).error > 0.3


def test_neighbors_agree_with_scikit_learn_where_there_are_no_ties():
    for k in (1, 3, 7):
        reference = KNeighborsClassifier(k, metric="precomputed").fit(D[:40, :40], Y[:40] % 2)
        assert_array_equal(_votes(D[40:, :40], Y[:40] % 2, k)[-1], reference.predict(D[40:, :40]))


def test_bad_input_is_refused_before_any_training():
    with pytest.raises(ValueError, match="repeats"):
        evaluate(D, Y, repeats=0)
    with pytest.raises(ValueError, match="classifier of simsvc"):
        evaluate(D, Y, estimator=SVC())
    broken = D.copy()
    broken[2, 5] = broken[5, 2] = np.nan
    with pytest.raises(ValueError, match=r"\(2, 5\)"):
        evaluate(broken, Y)
