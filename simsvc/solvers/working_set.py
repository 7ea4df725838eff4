"""Exact training on a kernel that is seen only in blocks and in products with a vector."""

from abc import ABC, abstractmethod

import numpy as np

from similarities.runtime.parallel import check_canceled
from simsvc.solvers import dense
from simsvc.solvers.problem import Solution, Stopping, movable


class WorkingSetProblem(ABC):
    """Solves a few objects at a time, but keeps the gradient of all of them up to date.

    An object that leaves the working set keeps its weight and returns whenever it violates the
    optimality conditions, so overlapping sides cannot lose a support vector.
    """

    def __init__(self, members: np.ndarray, y: np.ndarray, stop: Stopping, capacity: int) -> None:
        self.members, self.y, self.stop, self.capacity = members, y, stop, capacity
        self._working = np.empty(0, np.intp)
        self._block = np.empty((0, 0))

    @abstractmethod
    def scale(self) -> tuple[float, float]:
        """The size of the largest kernel entries, and their relative precision."""

    @abstractmethod
    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """K[rows, columns], by position in the problem. `columns` ends with `rows`."""

    @abstractmethod
    def product(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """K[:, columns] @ values."""

    def gradient(self, beta: np.ndarray) -> np.ndarray:
        support = np.flatnonzero(beta)
        return self.y - self.product(support, beta[support]) if len(support) else self.y.copy()

    def solve(self, box: np.ndarray, beta: np.ndarray, gradient: np.ndarray) -> Solution:
        return self._rounds(box, beta, gradient, self.stop.cap(len(beta)), len(beta))

    def _rounds(
        self, box: np.ndarray, beta: np.ndarray, g: np.ndarray, cap: int, most_support: int
    ) -> Solution:
        """Work until optimal, or `cap` steps are spent, or the support outgrows `most_support`."""
        y, tol = self.y, self.stop.tol
        done = rounds = 0
        while True:
            check_canceled()
            rises, falls = movable(y, box, beta)
            up, down = np.where(rises, g, -np.inf), np.where(falls, -g, -np.inf)
            gap = up.max(initial=-np.inf) + down.max(initial=-np.inf)
            # A round costs a product however few steps it takes, so rounds are capped too.
            spent = done >= cap or rounds > 200 + cap // self.capacity
            if not gap >= tol or spent or np.count_nonzero(beta) > most_support:
                return Solution.at(y, box, beta, g, done, bool(gap < tol))
            working = self._choose(up, down)
            inner = Stopping(max(0.7 * tol, 0.05 * gap), min(cap - done, 500 * len(working)))
            everyone = np.arange(len(working), dtype=np.uint32)
            part = dense.DenseProblem(
                dense.readable(self._block), everyone, y[working], inner
            ).solve(box[working], beta[working], g[working])
            change = part.beta - beta[working]
            if not change.any():  # the steps are lost in rounding
                return Solution.at(y, box, beta, g, done, False)
            beta[working] = part.beta
            g -= self.product(working[change != 0], change[change != 0])
            done, rounds = done + part.n_iter, rounds + 1

    def _choose(self, up: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Keep the youngest free objects, add the worst violators, and bring the block along."""
        old = self._working
        free = old[(up[old] > -np.inf) & (down[old] > -np.inf)]
        each = min(max(64, len(old) // 3), self.capacity // 6, len(up))
        wanted = np.zeros(len(up), bool)
        wanted[free[-(self.capacity - 2 * each) :]] = True
        middle = (up.max() - down.max()) / 2
        for urgency in (
            np.where(wanted, -np.inf, up - middle),
            np.where(wanted, -np.inf, down + middle),
        ):
            worst = np.argpartition(urgency, -each)[-each:]
            wanted[worst[urgency[worst] > -np.inf]] = True
        kept = np.flatnonzero(wanted[old])
        wanted[old] = False
        new, k = np.flatnonzero(wanted), len(kept)
        self._working = np.concatenate([old[kept], new])
        rows = self.block(new, self._working) if len(new) else self._block[:0, :k]
        block = np.empty((k + len(new), k + len(new)), rows.dtype)
        block[:k, :k] = self._block[kept].take(kept, axis=1)
        block[k:] = rows
        block[:k, k:] = rows[:, :k].T
        self._block = block
        return self._working
