"""The two-class problems of one-against-one, laid end to end."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from simsvc.solvers.problem import Solution

INTERCEPT, OBJECTIVE, N_ITER, CONVERGED = range(4)


@lru_cache(maxsize=8)
def _class_pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and second class of each pair, and the pairs of each class."""
    first, second = np.triu_indices(n_classes, 1)
    table = np.zeros((n_classes, n_classes), np.int32)
    table[first, second] = table[second, first] = np.arange(len(first))
    return np.column_stack([first, second]), table[~np.eye(n_classes, dtype=bool)].reshape(
        n_classes, -1
    )


@dataclass(frozen=True)
class Pairs:
    """Pair p owns the entries `span(p)` of `members`, `signs`, `weights` and each row of `betas`.

    `betas[c]` and `results[p, c]` receive the solution for the c-th value of C.
    """

    classes: np.ndarray
    bounds: np.ndarray
    members: np.ndarray
    signs: np.ndarray
    weights: np.ndarray
    betas: np.ndarray
    results: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, weights: np.ndarray, n_Cs: int) -> "Pairs":
        """List each pair's objects in ascending order, without those that have no weight."""
        n_classes = int(codes.max()) + 1
        classes, pairs_of_class = _class_pairs(n_classes)
        kept = np.flatnonzero(weights)
        # A class is the second of its pair when the other class comes before it.
        signs = np.where(np.arange(n_classes - 1) < codes[kept, None], 1.0, -1.0)
        table = sparse.csr_array(
            (
                signs.ravel(),
                pairs_of_class[codes[kept]].ravel(),
                np.arange(len(kept) + 1) * (n_classes - 1),
            ),
            shape=(len(kept), len(classes)),
        ).tocsc()
        members = kept.astype(np.uint32)[table.indices]
        return cls(
            classes,
            table.indptr.astype(np.int64),
            members,
            table.data,
            weights[members],
            np.zeros((n_Cs, len(members))),
            np.zeros((len(classes), n_Cs, 4)),
        )

    def __len__(self) -> int:
        return len(self.results)

    def span(self, p: int) -> slice:
        return slice(self.bounds[p], self.bounds[p + 1])

    def part(self, first: int, last: int) -> "Pairs":
        """A view of the pairs from `first` up to, but not including, `last`."""
        span = slice(self.bounds[first], self.bounds[last])
        return Pairs(
            self.classes[first:last],
            self.bounds[first : last + 1] - span.start,
            self.members[span],
            self.signs[span],
            self.weights[span],
            self.betas[:, span],
            self.results[first:last],
        )

    def record(self, p: int, c: int, solution: Solution) -> None:
        self.betas[c, self.span(p)] = solution.beta
        n_iter = self.results[p, c, N_ITER] + solution.n_iter
        self.results[p, c] = solution.intercept, solution.objective, n_iter, solution.converged

    def coef(self, c: int, n_objects: int) -> sparse.csc_array:
        """The non-zero β for the c-th value of C, as objects × pairs."""
        support = np.flatnonzero(self.betas[c] != 0)
        return sparse.csc_array(
            (self.betas[c][support], self.members[support], support.searchsorted(self.bounds)),
            shape=(n_objects, len(self)),
        )
