import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel, sigmoid_kernel
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

from similarities import Gaussian, Polynomial, Tanh, VectorDistance, pairwise
from similarities.testing import check_measure
from similarities.vectors import scipy_metrics

rng = np.random.default_rng(0)
A, B = rng.normal(size=(70, 6)), rng.normal(size=(90, 6))


def test_the_kernels_equal_scikit_learns():
    assert_allclose(pairwise(Gaussian(2), A, B), rbf_kernel(A, B, gamma=1 / 4))
    assert_allclose(pairwise(Gaussian(), A, B), rbf_kernel(A, B, gamma=1 / (6 * B.var())))
    assert_allclose(pairwise(Tanh(0.3, -2), A, B), sigmoid_kernel(A, B, gamma=0.3, coef0=-2))
    for degree in range(1, 8):
        assert_allclose(pairwise(Polynomial(degree), A, B), (A @ B.T + 1) ** degree)
    scale = 1 / (B**2).sum(axis=1).mean()
    assert_allclose(pairwise(Polynomial(scale=None), A, B), polynomial_kernel(A, B, gamma=scale))


@given(
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([1, 3, 40, 300]),
    st.sampled_from([0, 10, 1e3, 1e6]),
    st.sampled_from([0, 30, 1e4]),
    st.sampled_from([0.1, 1, 100]),
)
def test_distances_survive_offsets_and_far_clusters(dtype, features, offset, apart, width):
    X = np.random.default_rng(features).normal(size=(100, features)) + offset
    X[::2] += apart
    X[7] = X[90]
    X = X.astype(dtype)
    exact = cdist(X.astype(float), X.astype(float), "sqeuclidean")
    sigma = width * features**0.5
    tolerance = 5e-5 if dtype == np.float32 else 1e-10
    for columns in (None, X.copy()):
        kernel = pairwise(Gaussian(sigma), X, columns)
        assert kernel.dtype == dtype
        assert_allclose(kernel, np.exp(-exact / sigma**2), atol=tolerance, rtol=0)
        assert (np.diag(kernel) == 1).all() and kernel[7, 90] == 1
        assert_allclose(pairwise("euclidean", X, columns), np.sqrt(exact), rtol=tolerance)
    assert_array_equal(kernel := pairwise(Gaussian(sigma), X), kernel.T)


def test_images_of_bytes_are_flattened_without_wrapping_around():
    images = np.random.default_rng(1).integers(256, size=(30, 5, 4), dtype=np.uint8)
    flat = images.reshape(30, -1).astype(float)
    assert pairwise(Gaussian(), images).dtype == np.float32
    for measure in (Gaussian(), Polynomial(6), Tanh(), "cityblock"):
        for objects in (images, list(images), flat.tolist()):
            assert_allclose(pairwise(measure, objects), pairwise(measure, flat), rtol=1e-5)


def test_a_few_long_rows_against_many():
    X = np.random.default_rng(2).random((150, 300))
    assert_allclose(pairwise("sqeuclidean", X[:5], X), cdist(X[:5], X, "sqeuclidean"))


def test_two_precisions_give_the_higher():
    single = (A + 100).astype(np.float32)
    assert_allclose(pairwise("euclidean", single, B + 100), cdist(single, B + 100), rtol=1e-10)


def test_a_narrow_gaussian_has_no_subnormal_values():
    kernel = pairwise(Gaussian(0.3), A.astype(np.float32))
    assert kernel.min() == 0 and kernel[kernel > 0].min() >= np.finfo(np.float32).tiny


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_bit_depends_on_the_number_of_threads(dtype):
    X = np.random.default_rng(0).random((777, 1000)).astype(dtype)
    for objects in X, X[:200]:  # many tiles, and few
        with threadpool_limits(1):
            expected = pairwise(Gaussian(), objects, n_jobs=1)
        for n_jobs in 1, 2:
            assert_array_equal(pairwise(Gaussian(), objects, n_jobs=n_jobs), expected)


@pytest.mark.parametrize("metric", scipy_metrics())
def test_every_scipy_metric(metric):
    boolean = metric in ("dice", "rogerstanimoto", "russellrao", "yule") or "sokal" in metric
    X, Y = (abs(A) > 0.3, abs(B) > 0.3) if boolean else (abs(A), abs(B))
    if metric == "kulczynski1":  # only in older SciPy
        pytest.skip("it is infinite between equal vectors")
    options = {}
    if metric == "seuclidean":
        options = {"V": Y.var(axis=0, ddof=1)}
    elif metric == "mahalanobis":
        options = {"VI": np.linalg.inv(np.cov(Y.T))}
    assert_allclose(pairwise(VectorDistance(metric), X, Y), cdist(X, Y, metric, **options))
    check_measure(VectorDistance(metric), X, max_objects=8)


def test_a_constant_feature_does_not_break_standardized_metrics():
    padded = np.c_[A, np.full(len(A), 0.1)]
    for metric in ("seuclidean", "mahalanobis"):
        assert_allclose(pairwise(metric, padded), pairwise(metric, A))


@pytest.mark.parametrize("measure", [Gaussian(), Polynomial(scale=None), Tanh()], ids=repr)
def test_open_parameters_do_not_depend_on_the_unit(measure):
    check_measure(measure, A)
    check_measure(measure, A.astype(np.float32))
    small, large = (ParameterGrid(measure.search_space(X)) for X in (A, 1000 * A))
    assert 1 < len(small) <= 6
    for first, second in zip(small, large, strict=True):
        one, other = (type(measure)(**measure.get_params() | p) for p in (first, second))
        assert_allclose(pairwise(one, A), pairwise(other, 1000 * A), atol=1e-10)
    fitted = measure.fit(A)
    assert fitted.search_space(A) == {}
    assert_array_equal(pairwise(type(measure)(**fitted.get_params()), B), pairwise(fitted, B))


@pytest.mark.parametrize(
    ("measure", "objects", "message"),
    [
        (Gaussian(), [[1, 2], [np.nan, 1]], "Object 1 contains NaN"),
        (Gaussian(1), [[1, 2], [0, 0], [np.inf, 1]], "Object 2 contains NaN, infinity"),
        (Gaussian(), [[1, 2], [1, 2, 3]], "object 1 has 3"),
        (Gaussian(), ["a", "b"], "vectors of numbers"),
        (Gaussian(0), A, "positive number"),
        (Polynomial(2.5), A, "degree"),
        (Polynomial(9), np.float32([[1e4]]), "objects 0 and 0 .* infinity"),
        ("cosine", [[1, 1], [0, 0]], "objects 0 and 1 .* NaN"),
    ],
)
def test_bad_input_is_explained(measure, objects, message):
    with pytest.raises(ValueError, match=message):
        pairwise(measure, objects)


def test_unequal_numbers_of_features_are_explained():
    with pytest.raises(ValueError, match="5 features with 6"):
        pairwise(Gaussian(), A[:, :5], B)
