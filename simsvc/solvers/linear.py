"""Training from `Features`, in time and memory linear in the number of objects."""

from dataclasses import replace

import numpy as np

from simsvc.errors import InputError
from simsvc.solvers.newton import approach
from simsvc.solvers.problem import Solution, Stopping
from simsvc.solvers.products import dot_rows, sum_rows
from simsvc.solvers.working_set import WorkingSetProblem


class FeaturesProblem(WorkingSetProblem):
    """A problem on the kernel FFᵀ."""

    def __init__(
        self, F: np.ndarray, n_jobs: int, members: np.ndarray, y: np.ndarray, stop: Stopping
    ) -> None:
        # At most r + 1 variables need to be free, and the working set should hold them all.
        capacity = int(np.clip(1.6 * F.shape[1], 1024, 4096))
        super().__init__(members.astype(np.intp), y, stop, capacity)
        self.F, self.n_jobs = F, n_jobs

    def scale(self) -> tuple[float, float]:
        sample = self.F[self.members[:: len(self.members) // 1000 + 1]].astype(np.float64)
        return float(np.square(sample).sum(axis=1).max()), float(np.finfo(np.float64).eps)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        features = self.F[self.members[columns]].astype(np.float64, copy=False)
        return features[-len(rows) :] @ features.T

    def product(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        w = sum_rows(self.F, self.members[columns], values, self.n_jobs)
        if not np.isfinite(result := dot_rows(self.F, self.members, w, self.n_jobs)).all():
            raise InputError("The features hold NaN or infinity. Correct the measure.")
        return result

    def solve(self, box: np.ndarray, beta: np.ndarray, gradient: np.ndarray) -> Solution:
        """Working sets alone suit a small support. A large one would need rounds in proportion
        to n, each a pass over F, so Newton's method places nearly all of it first."""
        cap = self.stop.cap(len(beta))
        first = self._rounds(box, beta, gradient, cap, max(self.F.shape[1], 300) * 3 // 2)
        if first.converged or first.n_iter >= cap:
            return first
        beta, steps = approach(
            self.F, self.members, self.y, box, beta, self.stop.tol, cap - first.n_iter, self.n_jobs
        )
        spent = first.n_iter + steps
        last = self._rounds(box, beta, self.gradient(beta), cap - spent, len(beta))
        return replace(last, n_iter=spent + last.n_iter)
