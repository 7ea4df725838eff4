"""The two-class dual problem, in the signed variables that all solvers use.

With β = α∘y the dual reads: maximize yᵀβ − ½βᵀKβ subject to Σβ = 0 and 0 ≤ y∘β ≤ box.
Its gradient is g = y − Kβ.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Stopping:
    """When a solver stops: at a violation below `tol`, or after `max_iter` steps."""

    tol: float
    max_iter: int | None = None

    def cap(self, n: int) -> int:
        """The most iterations to spend on a problem of `n` objects."""
        return 200_000 + 1000 * n if self.max_iter is None else self.max_iter

    def after(self, n_iter: int) -> "Stopping":
        """The rule for a solve that has already taken `n_iter` steps."""
        return self if self.max_iter is None else replace(self, max_iter=self.max_iter - n_iter)


@dataclass(frozen=True)
class Solution:
    """A feasible point with its gradient."""

    beta: np.ndarray
    gradient: np.ndarray
    intercept: float
    objective: float
    n_iter: int
    converged: bool

    @classmethod
    def at(
        cls,
        y: np.ndarray,
        box: np.ndarray,
        beta: np.ndarray,
        gradient: np.ndarray,
        n_iter: int,
        converged: bool,
    ) -> "Solution":
        """Derive the intercept and the objective."""
        intercept, objective = summarize(y, box, beta, gradient)
        return cls(beta, gradient, float(intercept), float(objective), n_iter, converged)


class Problem(Protocol):
    """The objects of one problem, able to solve it for any finite box."""

    y: np.ndarray
    stop: Stopping

    def scale(self) -> tuple[float, float]:
        """The size of the largest kernel entries, and their relative precision."""

    def gradient(self, beta: np.ndarray) -> np.ndarray:
        """Return y − Kβ."""

    def solve(self, box: np.ndarray, beta: np.ndarray, gradient: np.ndarray) -> Solution:
        """Solve from a feasible `beta` and its gradient; both are overwritten."""


class Overlap(Exception):
    """A hard margin was asked of two sides that overlap. Its argument is the problem's number."""


def movable(y: np.ndarray, box: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which β can rise, and which can fall."""
    corner = y * box
    return beta < np.maximum(corner, 0), beta > np.minimum(corner, 0)


def summarize(
    y: np.ndarray, box: np.ndarray, beta: np.ndarray, g: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and the dual objective of each problem along the last axis."""
    rises, falls = movable(y, box, beta)
    free = (rises & falls).sum(axis=-1)
    intercept = _total(np.where(rises & falls, g, 0.0)) / np.maximum(free, 1)
    if not free.all():
        top = g.max(axis=-1, initial=-np.inf, where=rises)
        bottom = g.min(axis=-1, initial=np.inf, where=falls)
        top = np.where(top > -np.inf, top, np.where(bottom < np.inf, bottom, 0.0))  # one side
        middle = 0.5 * (top + np.where(bottom < np.inf, bottom, top))
        intercept = np.where(free, intercept, middle)
    return intercept, _total(0.5 * beta * (y + g))


def rescale(
    y: np.ndarray, box: np.ndarray, wanted: np.ndarray, beta: np.ndarray, g: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best multiple of β that fits in the `wanted` multiple of the box, and its gradient."""
    total, norm = _total(y * beta)[..., None], _total(beta * (y - g))[..., None]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = wanted[..., :1] / box[..., :1]
        factor = np.where((ratio < 1) | (norm * ratio <= total), ratio, np.fmax(total / norm, 1.0))
    stays_at_bound = (factor == ratio) & (y * beta == box)
    alpha = np.where(stays_at_bound, wanted, np.minimum(y * beta * factor, wanted))
    return y * alpha, y - factor * (y - g)


def _total(terms: np.ndarray) -> np.ndarray:
    """Sums along the last axis, in the order of a plain loop."""
    return terms.cumsum(axis=-1)[..., -1:].sum(axis=-1)


def make_feasible(beta: np.ndarray, y: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Clip to the box, then scale the heavier side down until Σβ = 0."""
    alpha = np.clip(np.nan_to_num(beta * y, posinf=0.0), 0.0, box)
    excess = alpha @ y
    if abs(excess) > 1e-14 * alpha.sum():
        heavier = y * excess > 0
        alpha[heavier] *= alpha[~heavier].sum() / alpha[heavier].sum()
    return alpha * y
