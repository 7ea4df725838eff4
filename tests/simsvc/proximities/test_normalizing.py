"""A search that normalizes unasked must cope wherever one that does not would."""

import numpy as np

from similarities import Polynomial
from similarities.measure import Function
from simsvc import SimilaritySVCCV, VirtualSVC

Y = np.arange(45) % 3
X = np.random.default_rng(0).normal(size=(45, 4)) + 4 * np.eye(4)[Y]
DOT = Function(np.dot, kind="similarity", symmetric=True)
QUICK = {"conversion": "laplacian", "gamma": 1, "loss": "least_squares", "cv": 3}


def test_a_training_object_may_be_like_nothing():
    model = SimilaritySVCCV(DOT, **QUICK).fit(np.vstack([0 * X[:1], X[1:]]), Y)
    assert model.score(X, Y) > 0.9


def test_a_new_object_may_be_like_nothing():
    model = SimilaritySVCCV(DOT, normalize=True, **QUICK).fit(X, Y)
    assert np.isfinite(model.predict_proba(0 * X[:1])).all()


def test_landmarks_may_differ_in_their_self_similarities():
    assert SimilaritySVCCV(Polynomial(2), landmarks=20, **QUICK).fit(X, Y).score(X, Y) > 0.9


def test_copies_do_not_change_whether_a_recipe_normalizes():
    level = 30 * X / np.linalg.norm(X, axis=1, keepdims=True)
    unasked, never = (
        VirtualSVC(SimilaritySVCCV(DOT, normalize=normalize, **QUICK), [lambda x: 0.9 * x])
        .fit(level, Y)
        .decision_function(level)
        for normalize in ("auto", False)
    )
    np.testing.assert_allclose(unasked, never)
