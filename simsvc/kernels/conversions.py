"""Conversions: from symmetric proximities to a matrix that can serve as a kernel."""

from dataclasses import dataclass, replace

import numpy as np

from simsvc.proximities.kind import SIMILARITY

# These take an object's row of proximities as its features, so they are PSD by construction.
SPACES = ("space", "laplacian_space", "gaussian_space")
CONVERSIONS = ("identity", "centering", "laplacian", "gaussian", *SPACES)
MEDIAN_SAMPLE = 1500


@dataclass(frozen=True, eq=False)
class Conversion:
    """One conversion, with everything that it took from the training matrix.

    Attributes
    ----------
    origin : the proximity that counts as distance zero
    scale : m, the median training dissimilarity
    anchors : for the spaces, the features of the objects that head the kernel's columns
    """

    name: str
    kind: str
    gamma: float = 1.0
    origin: float = 0.0
    scale: float = 1.0
    anchors: np.ndarray | None = None

    @property
    def features(self) -> "Conversion | None":
        """For a space whose kernel is an inner product: what makes the features of a row."""
        if self.name == "laplacian_space":
            return replace(self, name="laplacian", anchors=None)
        return Conversion("identity", SIMILARITY) if self.name == "space" else None

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Convert rows of proximities. "centering" leaves the centering itself to the repair."""
        if self.name == "identity":
            return rows if self.kind == SIMILARITY else -rows
        if self.anchors is None:
            values = distances(rows, self.kind, self.origin)
            if self.name == "centering":
                np.square(values, out=values)
                values *= -0.5
                return values
            values /= self.scale
            if self.name == "gaussian":
                np.square(values, out=values)
        elif (features := self.features) is not None:
            return features.apply(rows) @ self.anchors.T
        else:
            values = _squared_gaps(rows, self.anchors, self.scale)
        values *= -self.gamma
        # Smaller values would be subnormal in float32, which slows every later product.
        return np.exp(np.maximum(values, -40, out=values), out=values)

    def detached(self) -> "Conversion":
        """A version that does not change if the caller later overwrites the training matrix."""
        return self if self.anchors is None else replace(self, anchors=self.anchors.copy())


def fit_conversion(
    matrix: np.ndarray,
    kind: str,
    name: str = "auto",
    gamma: float = 1.0,
    width: tuple[float, float] | None = None,
) -> Conversion:
    """Take a conversion's origin and scale from a symmetric training matrix, or ``width``."""
    if name == "auto":
        name = "identity" if kind == SIMILARITY else "laplacian"
    conversion = Conversion(name, kind, gamma, anchors=matrix if name in SPACES else None)
    if name in ("identity", "space"):
        return conversion
    if name == "gaussian_space":
        rows = matrix[_median_sample(len(matrix))]
        return replace(conversion, scale=_median(np.sqrt(_squared_gaps(rows, rows, 1.0))))
    origin, scale = width or origin_and_scale(matrix, kind)
    conversion = replace(conversion, origin=origin, scale=scale)
    if conversion.features is None:
        return conversion
    return replace(conversion, anchors=conversion.features.apply(matrix))


def origin_and_scale(matrix: np.ndarray, kind: str) -> tuple[float, float]:
    """The proximity that counts as distance zero, and the median distance from it."""
    origin = float(matrix.max()) if kind == SIMILARITY else min(float(matrix.min()), 0.0)
    chosen = _median_sample(len(matrix))
    return origin, _median(distances(matrix[chosen][:, chosen], kind, origin))


def distances(rows: np.ndarray, kind: str, origin: float) -> np.ndarray:
    """Proximities as a new array of non-negative dissimilarities."""
    values = origin - rows if kind == SIMILARITY else rows - origin
    return np.maximum(values, 0, out=values)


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
