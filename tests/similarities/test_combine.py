import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone

from similarities import (
    Function,
    Gaussian,
    Normalized,
    Polynomial,
    Product,
    Scaled,
    Sum,
    Tanh,
    Transformed,
    pairwise,
)
from similarities.testing import check_measure

X = np.random.default_rng(0).random((12, 3))
G, P = np.exp(-cdist(X, X, "sqeuclidean")), (X @ X.T + 1) ** 2


def test_values_follow_the_formulas():
    g, p = Gaussian(1), Polynomial(2)
    assert_allclose(pairwise(g + np.float64(2) * p, X), G + 2 * P)
    assert_allclose(pairwise(sum([g, p, g]) * 3, X), 6 * G + 3 * P)
    assert_allclose(pairwise(g * p * np.dot, X), G * P * (X @ X.T))
    assert_allclose(pairwise(Product([g, p], [0.5, 2]), X), G**0.5 * P**2)
    assert_allclose(pairwise(Normalized(p), X), P / np.sqrt(np.outer(np.diag(P), np.diag(P))))
    assert_allclose(pairwise(Scaled("euclidean"), X), cdist(X, X) / np.median(pdist(X)))
    assert_allclose(pairwise(Transformed("euclidean", np.sqrt), X), cdist(X**0.5, X**0.5))
    assert pairwise(Normalized(g + 2 * Scaled(p) * g), X.astype(np.float32)).dtype == np.float32


leaves = st.sampled_from(
    [Gaussian(), Polynomial(2, None), Function(lambda a, b: 2 + np.exp(a[0] - b[0] - 3))]
)
trees = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(lambda a, b: a + 0.5 * b, parts, parts),
        st.builds(lambda a, b: a * b, parts, parts),
        st.builds(Scaled, parts),
        st.builds(Normalized, parts),
        st.builds(Transformed, parts, st.just(np.sqrt)),
    ),
    max_leaves=3,
)


@given(trees)
def test_any_nesting_keeps_its_promises(measure):
    check_measure(measure, X, max_objects=5)


@pytest.mark.parametrize(
    ("measure", "kind", "symmetric", "psd"),
    [
        (Gaussian() + 2 * Polynomial(), "similarity", True, True),
        (Gaussian() * Polynomial(), "similarity", True, True),
        (Gaussian() + Tanh(), "similarity", True, False),
        (-1 * Gaussian(), "dissimilarity", True, False),
        (Sum([Gaussian(), "euclidean"], [1, -1]), "similarity", True, False),
        (Sum([Gaussian(), "euclidean"], [1, 0]), "similarity", True, True),
        (Product([Polynomial()], [0.5]), "similarity", True, False),
        (Scaled("euclidean") + Scaled("cosine"), "dissimilarity", True, False),
        (Gaussian() + np.dot, "auto", False, False),
        (Normalized(Transformed(Polynomial(), abs)), "similarity", True, True),
    ],
)
def test_promises_carry_through(measure, kind, symmetric, psd):
    assert (measure.kind, measure.symmetric, measure.psd) == (kind, symmetric, psd)


def test_the_parts_parameters_can_be_searched():
    shared = Gaussian()
    measure = Sum([shared, shared, Normalized("polynomial")])
    space = measure.search_space(X)
    assert set(space) == {"gaussian-1__sigma", "gaussian-2__sigma", "normalized__measure__degree"}
    choice = {"gaussian-2__sigma": 5, "normalized__measure__degree": 2, "weights": [1, 2, 3]}
    changed = clone(measure).set_params(**choice)
    assert changed.get_params().items() >= {**choice, "gaussian-1__sigma": None}.items()
    assert measure.search_space(X) == space
    with pytest.raises(ValueError, match="Invalid parameter 'tanh__scale'"):
        measure.set_params(tanh__scale=1)


def test_a_transform_runs_once_for_each_object_and_scales_follow_it():
    seen = []
    pairwise(Transformed(Gaussian(1), lambda x: seen.append(x) or x), X)
    assert len(seen) == len(X)
    fitted = Transformed(Gaussian(), lambda x: 10 * x).fit(X)
    assert fitted.measure.sigma == pytest.approx(10 * Gaussian().fit(X).sigma)


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (Sum([Gaussian(), "euclidean"]), "mixes similarities with dissimilarities"),
        (Sum([Gaussian()], [1, 2]), "one finite number for each"),
        (Sum([]), "one or more"),
        (Normalized("euclidean"), "Use Scaled"),
        (Normalized(lambda a, b: abs(a - b).sum()), "object 0 has 0"),
        (Scaled("euclidean", 0), "positive number"),
        (Transformed("euclidean", lambda x: x[5]), "object 0: it raised IndexError"),
        (Gaussian() + (lambda a, b: 1 / int(a[0] != X[4, 0] or b[0] != X[9, 0])), "4 and 9"),
    ],
)
def test_bad_combinations_are_explained(measure, message):
    with pytest.raises(ValueError, match=message):
        pairwise(measure, X)


def test_a_combination_takes_images_if_a_part_sees_them_as_they_are():
    on_images = Gaussian()
    on_images.on_images = True
    assert Scaled(on_images + Gaussian()).on_images
    assert not (Gaussian() + Transformed(on_images, np.ravel)).on_images
