"""Many two-class problems on one kernel, laid end to end."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from simsvc.solvers.problem import Solution

INTERCEPT, OBJECTIVE, N_ITER, CONVERGED = range(4)


@dataclass(frozen=True)
class Batch:
    """Problem p owns the entries `span(p)` of `members`, `signs` and of `betas`' rows.

    `betas[c]` and `results[p, c]` receive the solution for the c-th value of C. `weights` has
    one entry for each object, and so has `parts`, which numbers them so that a problem takes all
    of a part or none. That lets problems share rows.
    """

    parts: np.ndarray
    bounds: np.ndarray
    members: np.ndarray
    signs: np.ndarray
    weights: np.ndarray
    betas: np.ndarray
    results: np.ndarray

    @classmethod
    def of(
        cls, signs: sparse.csc_array, parts: np.ndarray, weights: np.ndarray, n_Cs: int
    ) -> "Batch":
        """Take objects × problems of ±1, in which an object outside a problem has no entry."""
        members = signs.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(
            parts,
            signs.indptr.astype(np.int64),
            members,
            signs.data.astype(np.int8, copy=False),
            np.array(weights),
            np.zeros((n_Cs, len(members))),
            np.zeros((signs.shape[1], n_Cs, 4)),
        )

    def __len__(self) -> int:
        return len(self.results)

    def span(self, p: int) -> slice:
        return slice(self.bounds[p], self.bounds[p + 1])

    def problem(self, p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The members of problem p, their labels y and their weights."""
        members = self.members[self.span(p)]
        return members, self.signs[self.span(p)].astype(float), self.weights[members]

    def part(self, first: int, last: int) -> "Batch":
        """A view of the problems from `first` up to, but not including, `last`."""
        span = slice(self.bounds[first], self.bounds[last])
        return Batch(
            self.parts,
            self.bounds[first : last + 1] - span.start,
            self.members[span],
            self.signs[span],
            self.weights,
            self.betas[:, span],
            self.results[first:last],
        )

    def record(self, p: int, c: int, solution: Solution) -> None:
        self.betas[c, self.span(p)] = solution.beta
        n_iter = self.results[p, c, N_ITER] + solution.n_iter
        self.results[p, c] = solution.intercept, solution.objective, n_iter, solution.converged

    def coef(self, c: int) -> sparse.csc_array:
        """The non-zero β for the c-th value of C, as objects × problems."""
        support = np.flatnonzero(self.betas[c] != 0)
        starts = support.searchsorted(self.bounds).astype(np.int32 if len(support) < 2**31 else int)
        return sparse.csc_array(
            (self.betas[c][support], self.members[support].view(np.int32), starts),
            shape=(len(self.weights), len(self)),
        )
