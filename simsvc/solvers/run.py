"""Choosing the solver for a kernel, and running it over a batch of problems."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from similarities.runtime.parallel import map_threads
from simsvc.solvers import dense
from simsvc.solvers.batch import CONVERGED, N_ITER, Batch
from simsvc.solvers.linear import FeaturesProblem
from simsvc.solvers.margins import Path
from simsvc.solvers.on_demand import RowCache, RowsProblem
from simsvc.solvers.problem import Overlap, Problem, Stopping
from simsvc.solvers.reference import check_size, solve_literally
from simsvc.solvers.sources import Features, Gram, Kernel, Rows, among, as_array

# Up to this many objects, forming FFᵀ is quicker than working around it.
_SMALL_GRAM = 1000


@dataclass(frozen=True)
class Job:
    """`run` fills in the solutions of `batch`, for each of the ascending `Cs`."""

    batch: Batch
    Cs: np.ndarray
    loss: str
    solver: str
    stop: Stopping

    def run(self, kernel: Kernel, workers: int) -> None:
        if isinstance(kernel, Gram) or (
            isinstance(kernel, Features) and len(kernel) <= _SMALL_GRAM
        ):
            kernel = as_array(kernel)
        if self.solver == "cvxopt":
            for p in range(len(self.batch)):
                self._literal(kernel, p)
        elif isinstance(kernel, Features):
            F = kernel.F if kernel.F.dtype == np.float32 else np.asarray(kernel.F, np.float64)
            self._each(partial(FeaturesProblem, F, workers), workers)
        elif isinstance(kernel, Rows):
            threads = min(workers, len(self.batch))
            used = np.zeros(len(kernel), bool)
            used[self.batch.members] = True
            cache = RowCache(kernel, self.batch.parts, np.flatnonzero(used), threads)
            self._each(partial(RowsProblem, cache, workers), workers)
        else:
            self._dense(dense.readable(kernel), workers)

    def _each(self, open_problem: Callable[..., Problem], workers: int) -> None:
        # In a round-robin order, problems that run at one time rarely wait for one part's cache.
        parts, starts = self.batch.parts[self.batch.members], self.batch.bounds[:-1]
        ends = np.minimum.reduceat(parts, starts) + np.maximum.reduceat(parts, starts)
        rounds = ends % (parts.max() + 1)
        order = np.argsort(rounds, kind="stable").tolist()
        map_threads(partial(self._follow, open_problem), order, workers)

    def _dense(self, K: np.ndarray, workers: int) -> None:
        """Compiled batches settle nearly every problem; the others are continued one by one."""
        batch = self.batch
        plain = self.Cs[np.isfinite(self.Cs)] if self.loss == "hinge" else self.Cs[:0]
        if len(plain):
            runs = dense.runs(K, batch, len(plain), workers)
            assisted = workers >= 2 * len(runs)
            solve = partial(dense.solve_run, K, batch, plain, self.stop, assisted)
            map_threads(solve, runs, workers)
        unfinished = batch.results[..., CONVERGED] == 0
        if self.stop.max_iter is not None:
            unfinished &= batch.results[..., N_ITER] < self.stop.max_iter
        open_problem = partial(dense.DenseProblem, K)
        map_threads(
            lambda p: self._follow(open_problem, p, int(unfinished[p].argmax())),
            np.flatnonzero(unfinished.any(axis=1)).tolist(),
            workers,
        )

    def _follow(self, open_problem: Callable[..., Problem], p: int, first: int = 0) -> None:
        """Solve problem p from the `first` value of C on."""
        batch, span = self.batch, self.batch.span(p)
        spent = int(batch.results[p, first, N_ITER])
        members, y, weights = batch.problem(p)
        problem = open_problem(members, y, self.stop.after(spent))
        start = batch.betas[first if spent else max(first - 1, 0), span]
        path = Path(problem, weights, start)
        with self._naming(p):
            for c in range(first, len(self.Cs)):
                batch.record(p, c, path.solve(float(self.Cs[c]), self.loss))
                problem.stop = self.stop

    def _literal(self, kernel: Kernel, p: int) -> None:
        members, y, weights = self.batch.problem(p)
        check_size(len(y))
        K = among(kernel, members.astype(np.intp))
        with self._naming(p):
            for c, C in enumerate(self.Cs):
                self.batch.record(p, c, solve_literally(K, y, weights, C, self.loss, self.stop))

    @contextmanager
    def _naming(self, p: int) -> Iterator[None]:
        try:
            yield
        except Overlap:
            raise Overlap(p) from None
