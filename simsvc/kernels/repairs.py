"""Repairs: from a symmetric matrix to a PSD kernel, and the same change for new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simsvc.kernels import linalg
from simsvc.kernels.conversions import SPACES, Conversion
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.scan import sample_cells

REPAIRS = ("clip", "flip", "ridge", "none")
# Above this many objects, clip and flip take the low-rank form.
EXACT_LIMIT = 3000
LANCZOS_LIMIT = 500


@dataclass(frozen=True, eq=False)
class Repair:
    """A linear map of kernel rows: center with ``means``, then multiply by left · rightᵀ.

    Attributes
    ----------
    action : what was done: "none", "center", "ridge", "clip" or "flip"
    psd : whether the matrix was (conditionally) PSD already; None if nobody looked
    epsilon : the smallest ridge that makes it so, if known
    eigenvalues : of the centered matrix, if computed; Ritz values if ``low_rank``
    """

    action: str
    psd: bool | None
    means: np.ndarray | None = None
    left: np.ndarray | None = None
    right: np.ndarray | None = None
    epsilon: float | None = None
    eigenvalues: np.ndarray | None = None
    low_rank: bool = False

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Repair new rows. A ridge touches only the training diagonal, so they get none."""
        if self.means is not None:
            rows = linalg.center(rows, self.means)
        if self.left is None or self.right is None:
            return rows
        return (rows @ self.left) @ self.right.T

    def pull_back(self, coef: Any) -> tuple[Any, np.ndarray]:
        """Weights and offsets with ``rows @ weights + offsets == apply(rows) @ coef``.

        The columns of ``coef`` sum to zero (yᵀα = 0), so centering alone keeps them sparse.
        """
        if self.left is not None and self.right is not None:
            # In strips, as the product would first copy all float32 features into float64.
            strips = (np.s_[start : start + 4096] for start in range(0, len(self.right), 4096))
            normals = sum(self.right[rows].T @ coef[rows] for rows in strips)
            coef = self.left @ np.asarray(normals, self.left.dtype)
            coef = coef - coef.mean(axis=0, dtype=float)
        return coef, np.zeros(coef.shape[1]) if self.means is None else -(self.means @ coef)


class Repairer:
    """The repairs of one matrix, which share its tests and its eigendecomposition.

    ``psd`` vouches for the matrix. ``centered`` asks for centering even if nothing else is done.
    """

    def __init__(
        self, matrix: np.ndarray, *, psd: bool = False, centered: bool = False, seed: int = 0
    ) -> None:
        self.matrix, self.known_psd, self.must_center, self.seed = matrix, psd, centered, seed

    def repair(self, name: str) -> tuple[np.ndarray, Repair]:
        """Return the repaired kernel, and the map that replays the repair."""
        if self.known_psd:
            return self.matrix, Repair("none", True, epsilon=0.0)
        if name == "none":
            if self.must_center:
                return self.centered, Repair("center", None, self.means)
            return self.matrix, Repair("none", None)
        if self.passes_untouched:
            return self.matrix, Repair("none", True, epsilon=0.0)
        if self.conditionally_psd:
            return self.centered, Repair("center", True, self.means, epsilon=0.0)
        return self._ridge() if name == "ridge" else self._clip_or_flip(name)

    @cached_property
    def means(self) -> np.ndarray:
        return self.matrix.mean(axis=1, dtype=float)

    @cached_property
    def centered(self) -> np.ndarray:
        return linalg.center(self.matrix, self.means)

    @cached_property
    def noise(self) -> float:
        """The size of an eigenvalue that rounding explains."""
        return linalg.noise_level(linalg.frobenius(self.matrix), precision(self.matrix))

    @cached_property
    def passes_untouched(self) -> bool:
        return not self.must_center and linalg.is_psd(self.matrix, self.noise)

    @cached_property
    def conditionally_psd(self) -> bool:
        return linalg.is_psd(self.matrix, self.noise, self.means)

    @cached_property
    def pairs(self) -> linalg.Eigenpairs:
        if len(self.matrix) > EXACT_LIMIT and 1e-35 < self.noise < 1e20:  # float32 can hold it
            # This centered copy is gone before the repaired kernel takes its place in memory.
            found = linalg.ritz_pairs(linalg.center(self.matrix, self.means, np.float32), self.seed)
            if found is not None:
                return found
        return self.all_pairs

    @cached_property
    def all_pairs(self) -> linalg.Eigenpairs:
        return linalg.eigenpairs(self.centered)

    def _ridge(self) -> tuple[np.ndarray, Repair]:
        """The paper's D + εI, with ε from the centered matrix, where it is far smaller."""
        n = len(self.matrix)
        values = np.linalg.eigvalsh(self.centered) if n <= LANCZOS_LIMIT else None
        lowest = linalg.smallest_eigenvalue(self.centered) if values is None else values[0]
        epsilon = max(0.0, -float(lowest))
        kernel = self.centered.copy()
        kernel.flat[:: n + 1] += epsilon
        return kernel, Repair("ridge", False, self.means, epsilon=epsilon, eigenvalues=values)

    def _clip_or_flip(self, name: str) -> tuple[np.ndarray, Repair]:
        values, vectors, image = self.pairs.values, self.pairs.vectors, self.pairs.image
        size = np.abs(values) if name == "flip" else values
        if image is None:
            keep = size > np.finfo(values.dtype).eps * np.abs(values).max()
            right = vectors[:, keep]
            left = right * np.sign(values[keep]) if name == "flip" else right
            features = right * np.sqrt(size[keep])
        else:
            # F = KU|Θ|^−½. A Ritz value near zero can hide a positive and a negative direction
            # that cancel, and dividing by it would blow them up.
            reach = np.sqrt(np.einsum("ij,ij->j", image, image, dtype=float))
            keep = size > np.maximum(0.1 * reach, 1e-6 * reach.max())
            roots = np.sqrt(size[keep])
            left = (vectors[:, keep] / roots).astype(self.matrix.dtype, copy=False)
            right = features = (image[:, keep] / roots).astype(self.matrix.dtype, copy=False)
        epsilon = max(0.0, -float(values[0]))
        repair = Repair(name, False, self.means, left, right, epsilon, values, image is not None)
        return linalg.gram(features), repair


def precision(matrix: np.ndarray) -> np.dtype:
    """The type that the values were rounded to; float32 leaves its mark after widening."""
    sample = matrix[sample_cells(len(matrix), 256)]
    with np.errstate(over="ignore"):
        narrow = (sample == sample.astype(np.float32)).all()
    # Whole numbers, halves and the like fit as well, but are exact.
    return np.dtype(np.float32) if narrow and (sample * 1024 % 1).any() else matrix.dtype


def repairer_for(
    conversion: Conversion, matrix: np.ndarray, *, psd: bool = False, seed: int = 0
) -> Repairer:
    """Convert a training matrix, ready for repair. ``psd`` vouches for it before conversion."""
    kept = psd and conversion.name == "identity" and conversion.kind == SIMILARITY
    return Repairer(
        conversion.apply(matrix),
        psd=kept or conversion.name in SPACES,
        centered=conversion.name == "centering",
        seed=seed,
    )
