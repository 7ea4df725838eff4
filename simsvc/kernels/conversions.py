"""Conversions: from symmetric proximities to a matrix that can serve as a kernel.

In the formulas, d is the dissimilarity, or a similarity subtracted from its maximum, and m is
its median in training. The search tries the conversions in the order of this file.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from simsvc.proximities.hits import Hits
from simsvc.proximities.kind import SIMILARITY

CONVERSIONS: dict[str, type["Conversion"]] = {}
MEDIAN_SAMPLE, MOST_ANCHORS, QUANTILES, NEIGHBORS = 1500, 500, 4096, 10
Width = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Conversion:
    """Base class of the conversions. A subclass with a ``name`` is known by it everywhere.

    It defines :meth:`formula`, or :meth:`apply` if it needs the raw rows. Model files store its
    fields, so what ``fit`` learns goes into those.

    Parameters
    ----------
    kind : {"similarity", "dissimilarity"}
    gamma : float
        The rate, if the formula has one.
    origin : float
        The proximity that counts as distance zero.
    scale : float
        m, the median training dissimilarity.
    anchors : ndarray, optional
        Whatever else was taken from the training matrix.

    Attributes
    ----------
    name : str
        The value of ``conversion=``.
    gammas : tuple of float
        The rates that a search tries; empty if the formula has none.
    searched : bool
        Whether ``conversion="auto"`` of a search includes it.
    psd : bool
        Promises a PSD result, which is then not repaired.
    centers : bool
        Whether the result must be centered even if it is not repaired.
    reads_all : bool
        Whether a converted value depends on the other columns of its row.

    Examples
    --------
    >>> class Cauchy(Conversion):
    ...     name, gammas, searched = "cauchy", (1.0, 4.0), False
    ...     def formula(self, d):
    ...         return 1 / (1 + self.gamma * d**2)
    >>> from simsvc import KernelMap
    >>> KernelMap(conversion="cauchy").fit_transform([[0, 3], [3, 0]]).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """

    name: ClassVar[str]
    gammas: ClassVar[tuple[float, ...]] = ()
    searched: ClassVar[bool] = True
    psd: ClassVar[bool] = False
    centers: ClassVar[bool] = False
    reads_all: ClassVar[bool] = False

    kind: str
    gamma: float = 1.0
    origin: float = 0.0
    scale: float = 1.0
    anchors: np.ndarray | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            CONVERSIONS[cls.name] = cls

    def formula(self, d: np.ndarray) -> np.ndarray:
        """Give the kernel values.

        Parameters
        ----------
        d : ndarray
            Dissimilarities in units of m. They may be overwritten.
        """
        raise NotImplementedError(f"{type(self).__name__} must define formula(d).")

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Convert proximities.

        Parameters
        ----------
        rows : ndarray
            Some objects × the training objects.
        """
        values = distances(rows, self.kind, self.origin)
        values /= self.scale
        return self.formula(values)

    def __call__(self, rows: Any) -> Any:
        """Like :meth:`apply`, but hits stay sparse where they can."""
        if isinstance(rows, Hits) and not self.reads_all:
            return rows.map(self.apply)
        return self.apply(np.asarray(rows))

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        """Return a copy that holds what it needs of the training matrix.

        Parameters
        ----------
        matrix : ndarray
            Symmetric, training × training objects.
        width : (origin, scale), optional
            To be kept from an earlier training.
        """
        origin, scale = width or origin_and_scale(matrix, self.kind)
        return replace(self, origin=origin, scale=scale)

    def folded(self, weights: Any) -> tuple["Conversion", Any]:
        """A simpler conversion and its weights, with the same product."""
        return self, weights

    def narrowed(self, weights: Any, columns: np.ndarray) -> tuple["Conversion", Any]:
        """The same product for rows that hold only these columns; the others have no weight."""
        return self, weights[columns]

    def on_prototypes(self, weights: np.ndarray, columns: np.ndarray) -> "Conversion":
        """A like conversion for rows of only these columns, for which weights are fitted anew."""
        return self


class Identity(Conversion):
    """s, or −d."""

    name = "identity"

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        return self

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.kind == SIMILARITY else -rows


class Laplacian(Conversion):
    """exp(−γd/m)."""

    name, gammas = "laplacian", (1.0, 2.0, 4.0)

    def formula(self, d: np.ndarray) -> np.ndarray:
        return decay(d, self.gamma)


class GaussianDecay(Conversion):
    """exp(−γd²/m²)."""

    name, gammas = "gaussian", (1.0, 2.0, 4.0)

    def formula(self, d: np.ndarray) -> np.ndarray:
        return decay(np.square(d, out=d), self.gamma)


class Centering(Conversion):
    """−½JD²J, as in classical scaling. The centering itself is left to the repair."""

    name, centers = "centering", True

    def apply(self, rows: np.ndarray) -> np.ndarray:
        values = distances(rows, self.kind, self.origin)
        np.square(values, out=values)
        values *= -0.5
        return values


class Capped(Conversion):
    """s, or −d, with no object nearer to itself than the nearest two different objects are."""

    name = "capped"

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        sign = 1 if self.kind == SIMILARITY else -1
        return replace(self, origin=float((sign * _pairs(matrix)).max()))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(rows if self.kind == SIMILARITY else -rows, self.origin)


class Ranks(Conversion):
    """exp(−γ(2q)^¼), where q is the share of the training pairs that are nearer.

    No monotone rescaling of the proximities changes it. The fourth root makes q a distance again,
    as the volume of a ball gives its radius in four dimensions. Pairs at the farthest value are
    not counted, as a hit list has little else. ``anchors`` are the quantiles of the others.
    """

    name, gammas = "ranks", (1.0,)

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        gaps = np.sort(self._gaps(_pairs(matrix)))
        farthest = float(self._gaps(np.array([matrix.min(), matrix.max()])).max())
        gaps = gaps[: max(gaps.searchsorted(farthest), 1)]
        return replace(
            self, anchors=gaps[np.linspace(0, len(gaps) - 1, min(len(gaps), QUANTILES)).astype(int)]
        )

    def shares(self, rows: np.ndarray) -> np.ndarray:
        """q for each cell. Equal values count by half."""
        assert self.anchors is not None
        values, first, counts = np.unique(self.anchors, return_index=True, return_counts=True)
        # Slot 2i lies just below the i-th distinct value, and slot 2i + 1 on it.
        table = np.append(np.column_stack([first, first + counts / 2]), len(self.anchors))
        gaps = self._gaps(rows)
        below = values.searchsorted(gaps)
        slots = 2 * below + (values.take(below, mode="clip") == gaps)
        return (table / len(self.anchors)).astype(rows.dtype)[slots]

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return decay(np.sqrt(np.sqrt(2 * self.shares(rows))), self.gamma)

    def _gaps(self, values: np.ndarray) -> np.ndarray:
        return -values if self.kind == SIMILARITY else values


class LocalScaling(Conversion):
    """exp(−γd/m) for d(a, b)/√(σₐσ_b), where σ is an object's mean distance to its ten nearest.

    This is the local scaling of Zelnik-Manor and Perona. ``anchors`` are the training objects' σ.
    """

    name, gammas, reads_all = "local", (2.0,), True

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        origin = (width or origin_and_scale(matrix, self.kind))[0]
        gaps = distances(matrix, self.kind, origin)
        reach, chosen = _reach(gaps), _median_sample(len(matrix))
        scale = _median(gaps[chosen][:, chosen] / np.sqrt(np.outer(reach[chosen], reach[chosen])))
        return replace(self, origin=origin, scale=scale, anchors=reach)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        assert self.anchors is not None
        gaps = distances(rows, self.kind, self.origin)
        gaps /= np.sqrt(_reach(gaps))[:, None]
        gaps /= np.sqrt(self.anchors) * self.scale
        return decay(gaps, self.gamma)

    def on_prototypes(self, weights: np.ndarray, columns: np.ndarray) -> Conversion:
        assert self.anchors is not None
        return replace(self, anchors=self.anchors[columns])


class Space(Conversion):
    """The inner product of two objects' rows. ``anchors`` are the training objects' features."""

    name, psd, reads_all, searched = "space", True, True, False

    @property
    def features(self) -> Conversion:
        return Identity(SIMILARITY)

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        return replace(self, anchors=matrix)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        assert self.anchors is not None
        return self.features.apply(rows) @ self.anchors.T

    def folded(self, weights: Any) -> tuple[Conversion, Any]:
        assert self.anchors is not None
        return self.features, self.anchors.T @ weights


class LaplacianSpace(Space):
    """The inner product of two objects' rows, after the laplacian."""

    name, gammas = "laplacian_space", (2.0,)

    @property
    def features(self) -> Conversion:
        return Laplacian(self.kind, self.gamma, self.origin, self.scale)

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        fitted = Conversion.fit(self, matrix, width)
        return replace(fitted, anchors=fitted.features(matrix))


class GaussianSpace(Conversion):
    """A Gaussian of the distance between two objects' rows. ``anchors`` are the training rows."""

    name, gammas, psd, reads_all = "gaussian_space", (0.25, 1.0), True, True

    def fit(self, matrix: np.ndarray, width: Width | None = None) -> Self:
        # It keeps no width, as its features change with the training set.
        rows = matrix[_median_sample(len(matrix))]
        scale = _median(np.sqrt(_squared_gaps(rows, rows, 1.0)))
        return replace(self, scale=scale, anchors=matrix)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        assert self.anchors is not None
        return decay(_squared_gaps(rows, self.anchors, self.scale), self.gamma)

    def narrowed(self, weights: Any, columns: np.ndarray) -> tuple[Conversion, Any]:
        assert self.anchors is not None
        kept = np.flatnonzero(abs(weights).sum(axis=1))
        return replace(self, anchors=self.anchors[kept]), weights[kept]

    def on_prototypes(self, weights: np.ndarray, columns: np.ndarray) -> Conversion:
        assert self.anchors is not None  # they cost no measure calls, so the heaviest stay
        heaviest = np.argsort(-abs(weights).sum(axis=1), kind="stable")[:MOST_ANCHORS]
        return self.fit(self.anchors[np.ix_(np.sort(heaviest), columns)])


def conversion_for(name: str, kind: str, gamma: float = 1.0) -> Conversion:
    """The conversion of this name, not yet fitted."""
    default = Identity if kind == SIMILARITY else Laplacian
    return (default if name == "auto" else CONVERSIONS[name])(kind, gamma)


def decay(values: np.ndarray, rate: float) -> np.ndarray:
    """exp(−rate · values), in place."""
    values *= -rate
    # Smaller values would be subnormal in float32, which slows every later product.
    return np.exp(np.maximum(values, -40, out=values), out=values)


def origin_and_scale(matrix: np.ndarray, kind: str) -> tuple[float, float]:
    """The proximity that counts as distance zero, and the median distance from it."""
    origin = float(matrix.max()) if kind == SIMILARITY else min(float(matrix.min()), 0.0)
    chosen = _median_sample(len(matrix))
    return origin, _median(distances(np.asarray(matrix[chosen][:, chosen]), kind, origin))


def distances(rows: np.ndarray, kind: str, origin: float) -> np.ndarray:
    """Proximities as a new array of non-negative dissimilarities."""
    values = origin - rows if kind == SIMILARITY else rows - origin
    return np.maximum(values, 0, out=values)


def _pairs(matrix: Any) -> np.ndarray:
    """The values below the diagonal. Of hits, the absent ones are left out."""
    if isinstance(matrix, Hits):
        stored = sparse.tril(matrix.excess, -1).data
        return np.append(stored[stored != 0], 0) + matrix.far
    return matrix[np.tri(len(matrix), k=-1, dtype=bool)]


def _reach(gaps: np.ndarray) -> np.ndarray:
    """Each row's mean distance to its nearest columns. Zeros are itself, or its twins."""
    count = min(NEIGHBORS, max(gaps.shape[1] // 2, 1))
    nearest = np.partition(np.where(gaps > 0, gaps, np.inf), count - 1, axis=1)[:, :count]
    return (
        np.where(np.isfinite(nearest), nearest, gaps.max(axis=1, keepdims=True)).mean(axis=1)
        + np.finfo(gaps.dtype).tiny
    )


def _median_sample(n: int) -> slice | np.ndarray:
    if n <= MEDIAN_SAMPLE:
        return slice(None)
    return np.sort(np.random.default_rng(0).permutation(n)[:MEDIAN_SAMPLE])


def _median(square: np.ndarray) -> float:
    """The median off the diagonal; where most pairs are duplicates, that of the others."""
    values = square[np.tri(len(square), k=-1, dtype=bool)]
    median = float(np.median(values))
    if median > 0:
        return median
    return float(np.median(values[values > 0])) if values.any() else 1.0


def _squared_gaps(rows: np.ndarray, anchors: np.ndarray, scale: float) -> np.ndarray:
    """Squared Euclidean distances between rows, in units of ``scale``."""
    center = anchors.mean(axis=0)  # guards the expansion below against cancellation
    right = (anchors - center) / scale
    left = right if rows is anchors else (rows - center) / scale
    gaps = left @ right.T
    gaps *= -2
    gaps += np.add.outer(np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right))
    return np.maximum(gaps, 0, out=gaps)
