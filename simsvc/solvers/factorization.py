"""The least-squares equations on a kernel in memory, solved in float64."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from similarities.runtime.parallel import check_canceled

# Up to this many objects a system is inverted, which NumPy does for a whole stack in one call.
STACKABLE = 128
# Large arrays are worked in strips, which need little memory and let Ctrl-C through.
_STRIP = 512


class Inverse:
    """G for one kernel, or for a stack of small ones along the first axis.

    With S = diag(√w) and P the projection away from √w, G = SP(PSKSP + I/C)⁻¹PS. Centering makes a
    kernel definite that was so only conditionally, such as minus a distance.
    """

    def __init__(self, K: np.ndarray, weights: np.ndarray, C: float) -> None:
        self.roots = np.sqrt(weights)[..., None]
        self.unit = self.roots / np.linalg.norm(self.roots, axis=-2, keepdims=True)
        self.factor = _cholesky(self._system(K, C)) if K.shape[-1] > STACKABLE else None
        if self.factor is None:  # for an indefinite kernel the solution is only a saddle point
            system = self._system(K, C)
            try:
                self.inverse = np.linalg.inv(system)
            except np.linalg.LinAlgError:
                self.inverse = np.linalg.pinv(system, hermitian=True)

    def _system(self, K: np.ndarray, C: float) -> np.ndarray:
        system, unit, own = K * self.roots, self.unit, np.arange(K.shape[-1])
        system *= self.roots.mT
        image = system @ unit
        level = unit.mT @ image
        # The direction of √w gets a typical eigenvalue, or a large C would make it singular.
        typical = np.abs(system.trace(axis1=-2, axis2=-1)[..., None, None] - level) / len(own)
        self.along_unit = typical + 1 / C
        image -= (level + typical) / 2 * unit
        left, right = np.concatenate([unit, image], -1), np.concatenate([image, unit], -1)
        for rows in strips(len(own)):
            system[..., rows, :] -= left[..., rows, :] @ right.mT
        system[..., own, own] += 1 / C
        return system

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        sides = self.roots * targets
        sides -= self.unit * (self.unit.mT @ sides)
        if self.factor is None:
            return self.roots * (self.inverse @ sides)
        return self.roots * linalg.cho_solve((self.factor.T, False), sides, check_finite=False)

    def diagonal(self) -> np.ndarray:
        if self.factor is None:
            whole = self.inverse.diagonal(axis1=-2, axis2=-1)
        else:
            whole = np.empty(len(self.factor))
            for strip in strips(len(whole)):
                corner = self.factor[strip.start :, strip.start :]
                sides = np.eye(len(corner), len(whole[strip]))
                columns = linalg.solve_triangular(corner, sides, lower=True, check_finite=False)
                whole[strip] = np.einsum("ij,ij->j", columns, columns)
        return self.roots[..., 0] ** 2 * (whole - (self.unit**2 / self.along_unit)[..., 0])


def strips(n: int) -> Iterator[slice]:
    for start in range(0, n, _STRIP):
        check_canceled()
        yield slice(start, start + _STRIP)


def _cholesky(A: np.ndarray) -> np.ndarray | None:
    """Overwrite the lower triangle with the factor. None if the matrix is not positive definite."""
    for strip in strips(len(A)):
        first, below = strip.start, np.s_[strip.stop :]
        A[first:, strip] -= A[first:, :first] @ A[strip, :first].T
        try:
            A[strip, strip] = corner = np.linalg.cholesky(A[strip, strip])
        except np.linalg.LinAlgError:
            return None
        if (rest := A[below, strip].T).size:
            rest[:] = linalg.solve_triangular(corner, rest, lower=True, check_finite=False)
    return A
