"""Measures on vectors: the paper's three kernels, and SciPy's metrics.

Objects with several axes, such as images, are flattened.
"""

import copy
import functools
import math
import numbers
from typing import Any, Self

import numpy as np
from scipy.spatial import distance

from similarities.measure import Measure
from similarities.objects import Prepared, as_objects


class _OnVectors(Measure):
    """Prepares objects as rows of floats, each with its squared norm."""

    symmetric = True
    compiled = True
    on_vectors = True
    tile_pairs = 2**20

    def prepare(self, objects: np.ndarray) -> Prepared:
        X = _as_rows(objects, self)
        X = np.ascontiguousarray(X, dtype=self._precision(X.dtype))
        norms = np.einsum("ij,ij->i", X, X)
        if not np.isfinite(norms).all():
            _refuse_object(np.argmin(np.isfinite(norms)), self)
        return Prepared(X, norms)

    def _precision(self, dtype: np.dtype) -> type:
        return np.float32 if dtype == np.float32 else np.float64

    def _fitted(self, name: str) -> Any:
        value = getattr(self, name)
        if value is None:
            raise ValueError(
                f"{self!r} has no {name} yet. Give one, or use measure.fit(objects), "
                "which returns a copy with it filled in."
            )
        return value

    def _check_number(self, name: str, positive: bool = True) -> None:
        value = getattr(self, name)
        lowest = 0 if positive else -math.inf
        if value is not None and not (
            isinstance(value, numbers.Real) and lowest < float(value) < math.inf
        ):
            wanted = "a positive number" if positive else "a number"
            raise ValueError(
                f"{name} of {type(self).__name__} is {value!r}. Give {wanted}, or None."
            )

    def _moments(self, objects: Any) -> tuple[float, float]:
        """The number of features times the variance of all values, and the mean squared norm."""
        X = _as_rows(as_objects(objects), self)
        with np.errstate(invalid="ignore", over="ignore"):
            mean = X.mean(dtype=np.float64)
            squares, step = 0.0, max(1, 2**16 // X.shape[1])
            for start in range(0, len(X), step):  # X.var() would copy all of X into float64
                deviations = np.subtract(X[start : start + step], mean, dtype=np.float64)
                squares += np.einsum("ij,ij->", deviations, deviations)
        if not np.isfinite(squares):
            _refuse_object(np.argmax(np.abs(X).max(axis=1)), self)
        spread = float(squares / len(X))
        return spread, spread + X.shape[1] * float(mean) ** 2


class Gaussian(_OnVectors):
    """The Gaussian kernel exp(−|a − b|²/σ²).

    Parameters
    ----------
    sigma : float, optional
        The width. By default σ² is the number of features times the variance of the training
        data, which is scikit-learn's ``gamma="scale"``.

    Notes
    -----
    Data in float32 or in integers of 8 bits is computed in float32.
    """

    kind = "similarity"
    psd = True

    def __init__(self, sigma: float | None = None) -> None:
        self.sigma = sigma

    def fit(self, objects: Any) -> Self:
        self._check_number("sigma")
        fitted = copy.copy(self)
        if self.sigma is None:
            fitted.sigma = math.sqrt(self._moments(objects)[0]) or 1.0
        return fitted

    def search_space(self, objects: Any) -> dict[str, list[Any]]:
        if self.sigma is not None:
            return {}
        sigma = self.fit(objects)._fitted("sigma")
        return {"sigma": [sigma * factor for factor in (1, 0.5, 2, 0.25)]}

    def pair(self, a: Any, b: Any) -> float:
        u, v = _two_vectors(a, b)
        return math.exp(-((u - v) @ (u - v)) / self._fitted("sigma") ** 2)

    def block(self, A: Prepared, B: Prepared) -> np.ndarray:
        from similarities._euclidean import squared_distances

        X, Y = _matching(A, B)
        width = float(self._fitted("sigma")) ** 2
        # Subnormal numbers would slow down exp, and every later use of the kernel.
        floor = math.log(np.finfo(np.result_type(X, Y)).tiny) + 1
        exponents = squared_distances(A, B, -1 / width, harmless=16 * width, floor=floor)
        return np.exp(exponents, out=exponents)

    def diagonal(self, A: Prepared) -> np.ndarray:
        return np.ones_like(A.parts[1])

    def _precision(self, dtype: np.dtype) -> type:
        return np.float32 if dtype == np.float32 or dtype.itemsize == 1 else np.float64


class _OfInnerProduct(_OnVectors):
    """A function of a·b."""

    kind = "similarity"

    def _apply(self, products: np.ndarray) -> np.ndarray:
        """Turn inner products into values, in place."""
        raise NotImplementedError

    def pair(self, a: Any, b: Any) -> float:
        u, v = _two_vectors(a, b)
        return float(self._apply(np.array([u @ v]))[0])

    def block(self, A: Prepared, B: Prepared) -> np.ndarray:
        from similarities._euclidean import inner_products

        return self._apply(inner_products(*_matching(A, B)))

    def diagonal(self, A: Prepared) -> np.ndarray:
        return self._apply(A.parts[1].copy())

    def _unit_scale(self, objects: Any) -> float:
        return 1 / (self._moments(objects)[1] or 1.0)


class Polynomial(_OfInnerProduct):
    """The polynomial kernel (scale × a·b + 1)^degree.

    Parameters
    ----------
    degree : int, optional
        Left open, it is searched by model selection, and is 3 otherwise.
    scale : float or None
        1 gives the paper's kernel. None takes one over the mean of |a|² on the training data,
        which makes the kernel independent of the unit of measurement.
    """

    psd = True

    def __init__(self, degree: int | None = None, scale: float | None = 1.0) -> None:
        self.degree = degree
        self.scale = scale

    def fit(self, objects: Any) -> Self:
        self._check_number("scale")
        fitted = copy.copy(self)
        fitted.degree = self._degree()
        if self.scale is None:
            fitted.scale = self._unit_scale(objects)
        return fitted

    def search_space(self, objects: Any) -> dict[str, list[Any]]:
        return {"degree": [3, 2, 1, 4]} if self.degree is None else {}

    def _degree(self) -> int:
        degree = 3 if self.degree is None else self.degree
        if not (isinstance(degree, numbers.Real) and degree >= 1 and degree % 1 == 0):
            raise ValueError(f"degree of Polynomial is {degree!r}. Give 1, 2, 3, …, or None.")
        return int(degree)

    def _apply(self, products: np.ndarray) -> np.ndarray:
        products *= self._fitted("scale")
        products += 1
        degree = self._degree()
        base = products.copy() if degree & (degree - 1) else products
        # By squaring, as pow() is slow on negative numbers. The engine reports an overflow.
        with np.errstate(over="ignore"):
            for bit in f"{degree:b}"[1:]:
                products *= products
                if bit == "1":
                    products *= base
        return products


class Tanh(_OfInnerProduct):
    """The two-layer network kernel tanh(scale × a·b + offset), which is not PSD in general.

    Parameters
    ----------
    scale : float, optional
        The paper's c₁. By default, one over the mean of |a|² on the training data.
    offset : float, optional
        The paper's c₂. Left open, it is searched by model selection, and is −1 otherwise.
    """

    def __init__(self, scale: float | None = None, offset: float | None = None) -> None:
        self.scale = scale
        self.offset = offset

    def fit(self, objects: Any) -> Self:
        self._check_number("scale")
        self._check_number("offset", positive=False)
        fitted = copy.copy(self)
        fitted.offset = self._offset()
        if self.scale is None:
            fitted.scale = self._unit_scale(objects)
        return fitted

    def search_space(self, objects: Any) -> dict[str, list[Any]]:
        space = {}
        if self.scale is None:
            unit = self._unit_scale(objects)
            space["scale"] = [unit * factor for factor in (1, 2, 0.5)]
        if self.offset is None:
            space["offset"] = [-1.0, -2.0]
        return space

    def _offset(self) -> float:
        return -1.0 if self.offset is None else self.offset

    def _apply(self, products: np.ndarray) -> np.ndarray:
        products *= self._fitted("scale")
        products += self._offset()
        return np.tanh(products, out=products)


class VectorDistance(_OnVectors):
    """Any metric of ``scipy.spatial.distance.cdist``.

    Parameters
    ----------
    metric : str
        Such as "euclidean", "cityblock", "cosine" or "mahalanobis".
    options : dict, optional
        Further arguments of the metric, such as ``{"p": 3}``. The variances of "seuclidean" and
        the inverse covariance of "mahalanobis" default to those of the training data.
    """

    kind = "dissimilarity"

    def __init__(self, metric: str = "euclidean", options: dict[str, Any] | None = None) -> None:
        self.metric = metric
        self.options = options

    @property
    def tile_pairs(self) -> int:  # type: ignore[override]
        return _OnVectors.tile_pairs if self._by_product else Measure.tile_pairs

    @property
    def _by_product(self) -> bool:
        return self.metric in ("euclidean", "sqeuclidean") and not self.options

    def fit(self, objects: Any) -> Self:
        if self.metric not in scipy_metrics():
            raise ValueError(
                f"Unknown metric {self.metric!r}. Choose from {', '.join(scipy_metrics())}."
            )
        fitted = copy.copy(self)
        if name := self._open_option():
            X = self.prepare(as_objects(objects)).parts[0].astype(np.float64, copy=False)
            if len(X) < 2:
                raise ValueError(f"{self!r} needs two or more objects, or {name} in its options.")
            if name == "V":  # a constant feature tells the training objects nothing; keep its unit
                value = np.where(np.ptp(X, axis=0) > 0, X.var(axis=0, ddof=1), 1.0)
            else:
                value = _inverse_covariance(X)
            fitted.options = {**(self.options or {}), name: value}
        return fitted

    def pair(self, a: Any, b: Any) -> float:
        u, v = _two_vectors(a, b)
        return float(self._cdist(u[None], v[None])[0, 0])

    def block(self, A: Prepared, B: Prepared) -> np.ndarray:
        X, Y = _matching(A, B)
        if not self._by_product:
            return self._cdist(X, Y).astype(np.result_type(X, Y), copy=False)
        from similarities._euclidean import squared_distances

        values = squared_distances(A, B)
        return np.sqrt(values, out=values) if self.metric == "euclidean" else values

    def _open_option(self) -> str | None:
        """What SciPy would estimate anew from each tile, unless it is fixed."""
        name = {"seuclidean": "V", "mahalanobis": "VI"}.get(self.metric)
        return None if name in (self.options or {}) else name

    def _cdist(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        if name := self._open_option():
            raise ValueError(f"{self!r} has no {name} yet. Use measure.fit(objects).")
        X, Y = X.astype(np.float64, copy=False), Y.astype(np.float64, copy=False)
        return distance.cdist(X, Y, self.metric, **(self.options or {}))


@functools.cache
def scipy_metrics() -> tuple[str, ...]:
    """The metrics of the installed SciPy."""
    others = ("cdist", "pdist", "squareform", "directed_hausdorff")
    return tuple(
        name
        for name in sorted(distance.__all__)
        if name not in others and not name.startswith(("is_valid", "num_obs"))
    )


def _inverse_covariance(X: np.ndarray) -> np.ndarray:
    """Inverted as correlations, so that units do not matter; redundant features are ignored."""
    deviations = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, ddof=1), 1.0)
    correlations = np.atleast_2d(np.cov(X / deviations, rowvar=False))
    inverse = np.linalg.pinv(correlations, rcond=1e-12, hermitian=True)
    return inverse / np.outer(deviations, deviations)


def _as_rows(objects: np.ndarray, measure: Measure) -> np.ndarray:
    name = type(measure).__name__
    if objects.dtype == object and objects.ndim == 1:
        vectors = [np.ravel(item) for item in objects]
        for index, vector in enumerate(vectors):
            if len(vector) != len(vectors[0]):
                raise ValueError(
                    f"{name} needs vectors of one length, but object 0 has {len(vectors[0])} "
                    f"values and object {index} has {len(vector)}. Resize them, or use a measure "
                    "for unequal lengths, such as DTW."
                )
        objects = np.array(vectors)
    if objects.dtype.kind == "c":
        raise ValueError(f"Complex data not supported by {name}. Pass real vectors.")
    if objects.dtype.kind not in "fiub":
        try:
            objects = objects.astype(np.float64)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"{name} needs vectors of numbers: {error}. Convert the objects, or choose a "
                "measure for their type."
            ) from None
    if objects.size == 0:
        raise ValueError(f"{name} needs at least one value, but the shape is {objects.shape}.")
    return objects.reshape(len(objects), -1)


def _refuse_object(index: Any, measure: Measure) -> None:
    raise ValueError(
        f"Object {index} contains NaN, infinity or a value too large to square, which "
        f"{type(measure).__name__} cannot compare. Correct or remove it."
    )


def _check_lengths(first: int, second: int) -> None:
    if first != second:
        raise ValueError(
            f"Cannot compare {first} features with {second}. Give all the same number."
        )


def _two_vectors(a: Any, b: Any) -> tuple[np.ndarray, np.ndarray]:
    u, v = np.ravel(np.asarray(a, dtype=float)), np.ravel(np.asarray(b, dtype=float))
    _check_lengths(len(u), len(v))
    return u, v


def _matching(A: Prepared, B: Prepared) -> tuple[np.ndarray, np.ndarray]:
    X, Y = A.parts[0], B.parts[0]
    _check_lengths(X.shape[1], Y.shape[1])
    return X, Y
