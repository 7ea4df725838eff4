"""Choosing the solver for a kernel, and running it over all class pairs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from similarities.runtime.parallel import count_workers, dask_client, map_tasks, map_threads
from simsvc.solvers import dense
from simsvc.solvers.batch import CONVERGED, N_ITER, Pairs
from simsvc.solvers.linear import FeaturesPair
from simsvc.solvers.margins import Path
from simsvc.solvers.on_demand import RowCache, RowsPair, fetch
from simsvc.solvers.problem import InseparableError, Pair, Stopping
from simsvc.solvers.reference import check_size, solve_literally
from simsvc.solvers.sources import Features, Kernel, Rows

# Up to this many objects, forming FFᵀ is quicker than working around it.
_SMALL_GRAM = 1000


@dataclass(frozen=True)
class Training:
    """One job; `run` fills in the solutions of `pairs`."""

    pairs: Pairs
    codes: np.ndarray
    Cs: np.ndarray
    loss: str
    solver: str
    stop: Stopping

    def run(self, kernel: Kernel, n_jobs: int | None) -> None:
        if len(self.pairs) == 1 or dask_client(n_jobs) is None:
            self._run_here(kernel, count_workers(n_jobs))
            return
        runs = np.array_split(np.arange(len(self.pairs)), min(len(self.pairs), 64))
        parts = [self.pairs.part(run[0], run[-1] + 1) for run in runs]
        jobs = [replace(self, pairs=part) for part in parts]
        for part, solved in zip(
            parts, map_tasks(_run_remotely, jobs, n_jobs, (kernel,)), strict=True
        ):
            part.betas[:], part.results[:] = solved

    def _run_here(self, kernel: Kernel, workers: int) -> None:
        used = self.pairs.members
        if isinstance(kernel, Features) and len(kernel) <= _SMALL_GRAM:
            kernel = _block(kernel, np.arange(len(kernel)))
        if self.solver == "cvxopt":
            for p in range(len(self.pairs)):
                self._literal(kernel, p)
        elif isinstance(kernel, Features):
            F = kernel.F if kernel.F.dtype == np.float32 else np.asarray(kernel.F, np.float64)
            self._each(partial(FeaturesPair, F, workers), workers)
        elif isinstance(kernel, Rows):
            threads = min(workers, len(self.pairs))
            cache = RowCache(kernel, self.codes, np.unique(used).astype(np.intp), threads)
            self._each(partial(RowsPair, cache, workers), workers)
        else:
            self._dense(dense.readable(kernel), workers)

    def _each(self, open_pair: Callable[..., Pair], workers: int) -> None:
        # In a round-robin order, pairs that run at the same time rarely wait for one class's cache.
        rounds = self.pairs.classes.sum(axis=1) % (self.codes.max() + 1)
        order = np.argsort(rounds, kind="stable").tolist()
        map_threads(partial(self._follow, open_pair), order, workers)

    def _dense(self, K: np.ndarray, workers: int) -> None:
        """Compiled batches settle nearly every pair; the others are continued one by one."""
        pairs = self.pairs
        plain = self.Cs[np.isfinite(self.Cs)] if self.loss == "hinge" else self.Cs[:0]
        if len(plain):
            batches = dense.batches(pairs, len(plain), workers)
            assisted = workers >= 2 * len(batches)
            solve = partial(dense.solve_batch, K, pairs, plain, self.stop, assisted)
            map_threads(solve, batches, workers)
        unfinished = pairs.results[..., CONVERGED] == 0
        if self.stop.max_iter is not None:
            unfinished &= pairs.results[..., N_ITER] < self.stop.max_iter
        open_pair = partial(dense.DensePair, K)
        map_threads(
            lambda p: self._follow(open_pair, p, int(unfinished[p].argmax())),
            np.flatnonzero(unfinished.any(axis=1)).tolist(),
            workers,
        )

    def _follow(self, open_pair: Callable[..., Pair], p: int, first: int = 0) -> None:
        """Solve pair p from the `first` value of C on."""
        pairs, span = self.pairs, self.pairs.span(p)
        spent = int(pairs.results[p, first, N_ITER])
        pair = open_pair(pairs.members[span], pairs.signs[span], self.stop.after(spent))
        start = pairs.betas[first if spent else max(first - 1, 0), span]
        path = Path(pair, pairs.weights[span], start)
        with self._naming(p):
            for c in range(first, len(self.Cs)):
                pairs.record(p, c, path.solve(float(self.Cs[c]), self.loss))
                pair.stop = self.stop

    def _literal(self, kernel: Kernel, p: int) -> None:
        pairs, span = self.pairs, self.pairs.span(p)
        y, weights = pairs.signs[span], pairs.weights[span]
        check_size(len(y))
        K = _block(kernel, pairs.members[span].astype(np.intp))
        with self._naming(p):
            for c, C in enumerate(self.Cs):
                pairs.record(p, c, solve_literally(K, y, weights, C, self.loss, self.stop))

    @contextmanager
    def _naming(self, p: int) -> Iterator[None]:
        try:
            yield
        except InseparableError:
            first, second = self.pairs.classes[p].tolist()
            raise InseparableError((first, second)) from None


def _run_remotely(kernel: Kernel, job: Training) -> tuple[np.ndarray, np.ndarray]:
    # What arrives over the network may be read-only.
    job = replace(job, pairs=deepcopy(job.pairs), Cs=job.Cs.copy())
    job._run_here(kernel, 1)
    return job.pairs.betas, job.pairs.results


def _block(kernel: Kernel, objects: np.ndarray) -> np.ndarray:
    if isinstance(kernel, Rows):
        return fetch(kernel, objects, objects)
    if isinstance(kernel, Features):
        features = kernel.F[objects].astype(np.float64, copy=False)
        return features @ features.T
    return kernel[np.ix_(objects, objects)]
