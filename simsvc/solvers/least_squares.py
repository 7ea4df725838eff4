"""The least-squares SVM of Suykens and Vandewalle, for many problems on the same objects.

The penalty (C/2) Σ wᵢξᵢ² turns the dual into linear equations: (K + D)β + b = y and Σβ = 0, with
D = diag(1/(Cw)). Left out, object i would get the decision yᵢ − βᵢ/Gᵢᵢ, where G is the block of
the inverse that maps y to β.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from similarities.runtime.parallel import check_cancelled, map_threads
from simsvc.solvers.sources import Features, Gram, Kernel, Rows, among, as_array

# Up to this many objects, a kernel with a cheap product is solved as an array all the same.
_DIRECT = 2000
_COLUMNS, _MOST_STEPS = 32, 1000


class Fit(NamedTuple):
    """β as objects × problems, b, and what computes the diagonal of G."""

    beta: np.ndarray
    intercept: np.ndarray
    inverse_diagonal: Callable[[], np.ndarray]
    converged: bool = True


class Smoother:
    """The eigenpairs of a weighted, centered kernel, which solve every C and every problem.

    With h = λ/(λ + 1/C), the fit is U h Uᵀy and the leverage U²h + w/Σw. The eigenvectors need
    not span the whole space.
    """

    def __init__(self, vectors: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
        self.vectors, self.values, self.weights = vectors, values, weights

    @classmethod
    def of(cls, kernel: Features, members: np.ndarray, weights: np.ndarray) -> "Smoother":
        everyone = len(members) == len(kernel) and (weights == 1).all()
        if everyone and isinstance(kernel, Gram) and kernel.orthogonal:
            values = np.einsum("ij,ij->j", kernel.F, kernel.F, dtype=float)
            return cls(kernel.F / np.sqrt(values).astype(kernel.F.dtype), values, weights)
        F = kernel.F[members]
        F -= np.average(F, axis=0, weights=weights.astype(F.dtype))
        F *= np.sqrt(weights)[:, None]
        if len(F) <= F.shape[1]:
            values, vectors = np.linalg.eigh(F @ F.T)
            return cls(vectors, np.maximum(values, 0), weights)
        values, rotation = np.linalg.eigh(F.T @ F)
        keep = values > np.finfo(F.dtype).eps * values.max()
        return cls(F @ (rotation[:, keep] / np.sqrt(values[keep])), values[keep], weights)

    def residuals(self, targets: np.ndarray, Cs: np.ndarray) -> Iterator[np.ndarray]:
        """For each C, √w (y − fit)."""
        centered = targets - np.average(targets, axis=0, weights=self.weights)
        centered *= np.sqrt(self.weights)[:, None]
        rotated = self.vectors.T @ centered.astype(self.vectors.dtype)
        for C in Cs:
            yield centered - self.vectors @ (self.shrinkage(C)[:, None] * rotated)

    def shrinkage(self, C: float) -> np.ndarray:
        return (self.values / (self.values + 1 / C)).astype(self.vectors.dtype)

    def freedom(self, C: float) -> np.ndarray:
        """One less the leverage of each object."""
        leverage = np.einsum("ij,ij,j->i", self.vectors, self.vectors, self.shrinkage(C))
        return np.maximum(1 - leverage - self.weights / self.weights.sum(), 1e-12)


def solve_least_squares(
    kernel: Kernel,
    members: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    Cs: np.ndarray,
    tol: float,
    n_jobs: int | None,
) -> list[Fit]:
    """Solve for each C. ``targets`` are members × problems of ±1, and ``weights`` positive."""
    if isinstance(kernel, Features):
        return list(_on_features(kernel, members, targets, weights, Cs))
    if isinstance(kernel, Rows) and kernel.product and len(members) > _DIRECT:
        return [_iterate(kernel, members, targets, 1 / (C * weights), tol, n_jobs) for C in Cs]
    K = as_array(kernel) if len(members) == len(kernel) else among(kernel, members)
    return [_factorize(K, targets, 1 / (C * weights)) for C in Cs]


def _on_features(
    kernel: Features, members: np.ndarray, targets: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> Iterator[Fit]:
    smoother = Smoother.of(kernel, members, weights)
    F = kernel.F if len(members) == len(kernel) else kernel.F[members]
    # The weighted mean of the kernel's rows, with which the intercept makes the mean fit exact.
    means = F @ np.average(F, axis=0, weights=weights.astype(F.dtype))
    level = np.average(targets, axis=0, weights=weights)

    def inverse_diagonal(C: float) -> np.ndarray:
        return C * weights * smoother.freedom(C)

    for C, residuals in zip(Cs, smoother.residuals(targets, Cs), strict=True):
        beta = C * np.sqrt(weights)[:, None] * residuals
        beta -= beta.mean(axis=0)
        yield Fit(beta, level - means @ beta, partial(inverse_diagonal, C))


def _factorize(K: np.ndarray, targets: np.ndarray, ridge: np.ndarray) -> Fit:
    check_cancelled()
    n, system = len(K), K.astype(float)
    system.flat[:: n + 1] += ridge
    try:
        factor = np.linalg.cholesky(system).T
    except np.linalg.LinAlgError:  # an indefinite kernel, for which this is only a saddle point
        inverse = linalg.pinvh(np.block([[system, np.ones((n, 1))], [np.ones(n), 0]]))
        solution = inverse[:, :n] @ targets
        return Fit(solution[:n], solution[n], inverse.diagonal()[:n].copy)
    sides = np.column_stack([np.ones(n), targets])
    solution = linalg.cho_solve((factor, False), sides, check_finite=False)
    ones, plain = solution[:, 0], solution[:, 1:]
    intercept = plain.sum(axis=0) / ones.sum()

    def inverse_diagonal() -> np.ndarray:
        root = linalg.lapack.dtrtri(factor)[0]
        return np.einsum("ij,ij->i", root, root) - ones**2 / ones.sum()

    return Fit(plain - np.outer(ones, intercept), intercept, inverse_diagonal)


def _iterate(
    kernel: Rows,
    members: np.ndarray,
    targets: np.ndarray,
    ridge: np.ndarray,
    tol: float,
    n_jobs: int | None,
) -> Fit:
    """Conjugate gradients within Σβ = 0, a few problems at a time. G is taken to be diagonal."""
    dtype = np.float32 if tol >= 1e-4 else np.float64
    beta, intercept = np.zeros(targets.shape, dtype), np.zeros(targets.shape[1])
    shift = ridge.astype(dtype)[:, None]

    def apply(x: np.ndarray) -> np.ndarray:
        assert kernel.product is not None
        if len(members) == len(kernel):
            return kernel.product(x) + shift * x
        padded = np.zeros((len(kernel), x.shape[1]), dtype)
        padded[members] = x
        return kernel.product(padded)[members] + shift * x

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", a, b, dtype=float)

    def solve(start: int) -> bool:
        columns = np.s_[start : start + _COLUMNS]
        level = targets[:, columns].mean(axis=0)
        residual = (targets[:, columns] - level).astype(dtype)
        x, direction, size = np.zeros_like(residual), residual.copy(), dot(residual, residual)
        goal = tol**2 * size
        for _ in range(_MOST_STEPS):
            check_cancelled()
            image = apply(direction)
            mean = image.mean(axis=0, dtype=float)
            image -= mean.astype(dtype)
            curvature = dot(direction, image)
            step = np.divide(
                size, curvature, out=np.zeros_like(size), where=(curvature > 0) & (size > goal)
            )
            x += step.astype(dtype) * direction
            residual -= step.astype(dtype) * image
            level -= step * mean
            before, size = size, dot(residual, residual)
            if not (step * (size > goal)).any():
                break
            direction *= (size / np.maximum(before, 1e-300)).astype(dtype)
            direction += residual
        beta[:, columns], intercept[columns] = x - x.mean(axis=0, dtype=float), level
        return bool((size <= goal).all())

    converged = map_threads(solve, range(0, targets.shape[1], _COLUMNS), n_jobs)
    return Fit(beta, intercept, lambda: 1 / (kernel.diagonal[members] + ridge), all(converged))
