"""Objects as counts of hashable items, and the inner products of those counts."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

# From this share of nonzero counts up, BLAS beats a sparse product.
DENSE_FROM = 0.05


@dataclass(frozen=True, eq=False)
class Bags:
    """Objects × items. Each collection numbers its own items, so none has to be fitted."""

    counts: sparse.csr_array
    items: list[Hashable]
    columns: dict[Hashable, int]

    @classmethod
    def count(cls, bags: Iterable[Mapping[Any, float]]) -> "Bags":
        columns: dict[Hashable, int] = {}
        indices: list[int] = []
        values: list[float] = []
        ends = [0]
        for bag in bags:
            indices += [columns.setdefault(item, len(columns)) for item in bag]
            values += bag.values()
            ends.append(len(values))
        parts = np.array(values, dtype=float), np.array(indices, dtype=np.int64), ends
        return cls(sparse.csr_array(parts, (len(ends) - 1, len(columns))), list(columns), columns)

    def __len__(self) -> int:
        return self.counts.shape[0]

    def __getitem__(self, key: Any) -> "Bags":
        return Bags(self.counts[key], self.items, self.columns)

    def inner(self, other: "Bags") -> np.ndarray:
        """The sum of count × count over the shared items, for every pair of objects."""
        if other.counts.nnz < self.counts.nnz:
            return other.inner(self).T
        mine = np.flatnonzero(np.bincount(self.counts.indices))
        theirs = mine
        if other.columns is not self.columns:
            theirs = np.array([other.columns.get(self.items[i], -1) for i in mine.tolist()], int)
        a, b = self.counts[:, mine[theirs >= 0]], other.counts[:, theirs[theirs >= 0]]
        if a.nnz + b.nnz >= DENSE_FROM * (len(self) + len(other)) * a.shape[1]:
            return a.toarray() @ b.toarray().T
        return (a @ b.T).toarray()
