"""Training from `Rows`: kernel entries fetched in batches and cached for all problems."""

from threading import Lock

import numpy as np

from similarities.runtime.parallel import check_canceled, map_threads
from simsvc.errors import InputError
from simsvc.solvers.problem import Stopping
from simsvc.solvers.products import sum_rows
from simsvc.solvers.sources import Rows, fetch
from simsvc.solvers.working_set import WorkingSetProblem

_ENTRIES_PER_FETCH = 1 << 22


class PartCache:
    """The recently used kernel rows, each cut down to the columns of one part.

    Every problem that contains the part reads from here, so no part of a row is computed twice
    while it stays in the cache.
    """

    def __init__(self, source: Rows, columns: np.ndarray, budget: int, dtype: np.dtype) -> None:
        self.source, self.columns = source, columns
        capacity = min(budget // (max(len(columns), 1) * dtype.itemsize), len(source))
        self._rows = np.empty((capacity, len(columns)), dtype)
        self._slot = np.full(len(source) + 1, -1, np.int32)
        self._owner = np.full(capacity, len(source))
        self._last_use = np.zeros(capacity, np.int64)
        self._clock = 0
        self._lock = Lock()

    def combine(self, objects: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """factors @ K[objects, columns]."""
        with self._lock:
            self._clock += 1
            slots = self._slot[objects]
            held = slots >= 0
            self._last_use[slots[held]] = self._clock
            total = sum_rows(self._rows, slots[held], factors[held], 1)
            missing = np.flatnonzero(~held)
            if not len(missing) or not len(self.columns):
                return total
            # Fewer than 64 rows at a time would starve a matrix product.
            step = max(_ENTRIES_PER_FETCH // len(self.columns), 64)
            for part in np.array_split(missing, -(-len(missing) // step)):
                check_canceled()
                rows = fetch(self.source, objects[part], self.columns)
                total += sum_rows(rows, np.arange(len(part)), factors[part], 1)
                self._keep(objects[part], rows)
            return total

    def _keep(self, objects: np.ndarray, rows: np.ndarray) -> None:
        slots = np.argsort(self._last_use, kind="stable")[: len(objects)]
        self._slot[self._owner[slots]] = -1
        self._owner[slots] = objects[: len(slots)]
        self._slot[self._owner[slots]] = slots
        self._last_use[slots] = self._clock
        self._rows[slots] = rows[: len(slots)]


class RowCache:
    """Divides the budget between the parts' caches and the working sets."""

    def __init__(self, source: Rows, parts: np.ndarray, used: np.ndarray, workers: int) -> None:
        self.source, self.parts = source, parts
        self.dtype = fetch(source, used[:1], used[:1]).dtype
        # A quarter of the budget for working sets, each of which is held twice while it changes.
        entries = source.budget / (8 * workers * self.dtype.itemsize)
        self.capacity = int(np.clip(np.sqrt(entries), 256, 3072))
        blocks = 2 * workers * self.capacity**2 * self.dtype.itemsize
        rest = max(source.budget - blocks, 0.75 * source.budget)
        members = [used[parts[used] == part] for part in range(parts.max() + 1)]
        self.caches = [
            PartCache(source, columns, int(rest * len(columns) / len(used)), self.dtype)
            for columns in members
        ]


class RowsProblem(WorkingSetProblem):
    """A problem on a `Rows` kernel."""

    def __init__(
        self, cache: RowCache, n_jobs: int, members: np.ndarray, y: np.ndarray, stop: Stopping
    ) -> None:
        super().__init__(members.astype(np.intp), y, stop, cache.capacity)
        self.cache, self.n_jobs = cache, n_jobs
        parts = cache.parts[members]
        self._sides = [(cache.caches[part], parts == part) for part in np.unique(parts)]

    def scale(self) -> tuple[float, float]:
        diagonal = np.asarray(self.cache.source.diagonal)[self.members]
        return float(np.abs(diagonal).max()), float(np.finfo(self.cache.dtype).eps)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return fetch(self.cache.source, self.members[rows], self.members[columns])

    def product(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        result = np.empty(len(self.y))

        def fill(side: tuple[PartCache, np.ndarray]) -> None:
            result[side[1]] = side[0].combine(self.members[columns], values)

        map_threads(fill, self._sides, self.n_jobs)
        if not np.isfinite(result).all():
            raise InputError(
                f"The kernel row of object {self.members[np.isfinite(result).argmin()]} holds NaN "
                "or infinity. Correct the measure or the matrix."
            )
        return result
