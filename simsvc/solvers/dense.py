"""Driving the compiled SMO on a kernel that is held in memory."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Thread

import numpy as np

from similarities.runtime.parallel import check_cancelled
from simsvc.solvers import smo
from simsvc.solvers.batch import Batch
from simsvc.solvers.polish import polish
from simsvc.solvers.problem import Solution, Stopping
from simsvc.solvers.products import read_only

# Kernel entries that one compiled call may visit before Python gets to see a Ctrl-C.
_ENTRIES_PER_CALL = 2_000_000_000
_LARGEST_POLISH = 2000


def readable(K: np.ndarray) -> np.ndarray:
    """A read-only view in C order, so that each precision is compiled once."""
    dtype = np.float32 if K.dtype == np.float32 else np.float64
    return read_only(np.ascontiguousarray(K.T if K.flags.f_contiguous else K, dtype))


def _patience(sizes: np.ndarray) -> np.ndarray:
    """Iterations after which SMO hands back to Python."""
    return np.minimum(3000 + 30 * sizes, _ENTRIES_PER_CALL // (sizes + 1))


def runs(batch: Batch, n_Cs: int, workers: int) -> list[range]:
    """Split the problems into runs that are short enough for Ctrl-C and for an even load."""
    sizes = np.diff(batch.bounds)
    cost = np.cumsum(_patience(sizes) * (sizes + 1.0) * n_Cs)
    count = max(cost[-1] / (4 * _ENTRIES_PER_CALL), 1 if workers == 1 else 5 * workers)
    cuts = np.flatnonzero(np.diff(np.ceil(cost / cost[-1] * np.ceil(count)))) + 1
    return [range(a, b) for a, b in zip([0, *cuts], [*cuts, len(batch)], strict=True)]


def solve_run(
    K: np.ndarray, batch: Batch, Cs: np.ndarray, stop: Stopping, assisted: bool, run: range
) -> None:
    """Solve the usual soft margin for a run of problems, as far as plain SMO gets them quickly."""
    bounds = batch.bounds[run.start : run.stop + 1]
    sizes = np.diff(bounds)
    largest = int(sizes.max())
    cap = stop.cap(largest)
    room = smo.allocate(K, int(sizes.min()), largest)
    with _second_thread(K, *room) if assisted and largest >= smo.SHARED else nullcontext():
        smo.solve_paths(
            K,
            bounds,
            batch.members,
            batch.signs,
            batch.weights,
            Cs,
            stop.tol,
            np.minimum(_patience(sizes), cap),
            cap,
            np.empty(0),
            False,
            *room,
            batch.betas,
            batch.results[run.start : run.stop],
        )


@contextmanager
def _second_thread(K: np.ndarray, work: smo.Workspace, stores: smo.Stores) -> Iterator[None]:
    thread = Thread(target=smo.assist, args=(K, work, stores), daemon=True)
    try:
        thread.start()
        yield
    finally:
        work.job[smo.DISMISSED] = 1
    thread.join()


class DenseProblem:
    """One problem on a dense kernel: bursts of SMO with Newton steps in between."""

    def __init__(self, K: np.ndarray, members: np.ndarray, y: np.ndarray, stop: Stopping) -> None:
        self.K, self.members, self.y, self.stop = K, members, y, stop
        self._room = smo.allocate(K, len(y), len(y))

    def scale(self) -> tuple[float, float]:
        # A conditionally positive definite kernel may have nothing but zeros on its diagonal.
        entries = self.K.diagonal()[self.members], self.K[self.members[0], self.members]
        return float(np.abs(entries).max()), float(np.finfo(self.K.dtype).eps)

    def gradient(self, beta: np.ndarray) -> np.ndarray:
        g = np.empty(len(beta))
        self._burst(np.abs(beta), beta, g, 0, gradient_known=False)
        return g

    def solve(self, box: np.ndarray, beta: np.ndarray, gradient: np.ndarray) -> Solution:
        size = len(beta)
        cap, patience = self.stop.cap(size), int(_patience(np.array(size)))
        g, done, unpolished = gradient, 0, 0
        while True:
            check_cancelled()
            steps, met = self._burst(box, beta, g, min(patience, cap - done), gradient_known=True)
            done, unpolished = done + steps, unpolished + steps
            if met or done >= cap or not steps:
                return Solution.at(self.y, box, beta, g, done, met)
            free = np.flatnonzero((beta != 0) & (np.abs(beta) < box))
            # Wait until SMO has cost about as much as the Newton steps will.
            if 1 < len(free) <= _LARGEST_POLISH and len(free) ** 3 < 4 * unpolished * size:
                objects, part = self.members[free], beta[free]
                polish(self.K[np.ix_(objects, objects)], self.y[free], box[free], part, g[free])
                change = np.zeros(size)
                change[free], beta[free] = part - beta[free], part
                # Not from scratch: in a working set, g also holds the pull of the objects outside.
                g += self.gradient(change) - self.y
                unpolished = 0

    def _burst(
        self, box: np.ndarray, beta: np.ndarray, g: np.ndarray, limit: int, gradient_known: bool
    ) -> tuple[int, bool]:
        results = np.zeros((1, 1, 4))
        smo.solve_paths(
            self.K,
            np.array([0, len(beta)]),
            self.members,
            self.y,
            box,
            np.ones(1),
            self.stop.tol,
            np.array([limit]),
            limit,
            g,
            gradient_known,
            *self._room,
            beta.reshape(1, -1),
            results,
        )
        return int(results[0, 0, 2]), bool(results[0, 0, 3])
