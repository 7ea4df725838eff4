"""The two-class dual problem, in the signed variables that all solvers use.

With β = α∘y the dual reads: maximise yᵀβ − ½βᵀKβ subject to Σβ = 0 and 0 ≤ y∘β ≤ box.
Its gradient is g = y − Kβ.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from simsvc.solvers import smo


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
        intercept, objective = smo.summarize(y, box, beta, gradient)
        return cls(beta, gradient, intercept, objective, n_iter, converged)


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


def make_feasible(beta: np.ndarray, y: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Clip to the box, then scale the heavier class down until Σβ = 0."""
    alpha = np.clip(np.nan_to_num(beta * y, posinf=0.0), 0.0, box)
    excess = alpha @ y
    if abs(excess) > 1e-14 * alpha.sum():
        heavier = y * excess > 0
        alpha[heavier] *= alpha[~heavier].sum() / alpha[heavier].sum()
    return alpha * y
