"""Least squares for a batch of problems on different objects, the small ones in stacks."""

import numpy as np

from similarities.runtime.parallel import map_threads
from simsvc.solvers.batch import CONVERGED, INTERCEPT, N_ITER, OBJECTIVE, Batch
from simsvc.solvers.factorization import STACKABLE
from simsvc.solvers.least_squares import solve_least_squares, solve_stack
from simsvc.solvers.products import gram
from simsvc.solvers.sources import Gram, Kernel, among

_CELLS_PER_STACK = 1 << 17


def solve_batch(
    kernel: Kernel, batch: Batch, Cs: np.ndarray, tol: float, n_jobs: int | None
) -> np.ndarray:
    """Fill in the batch. Returns which objects are support vectors, as Cs × objects."""
    sizes = np.diff(batch.bounds)
    supports = np.zeros((len(Cs), len(kernel)), bool)
    batch.results[..., [N_ITER, CONVERGED]] = 1  # a problem without objects stays at zero
    stacks = []
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        step = _CELLS_PER_STACK // size**2 if size <= STACKABLE else 1
        stacks += [alike[start : start + step] for start in range(0, len(alike), step)]
    small = kernel
    if isinstance(kernel, Gram) and sizes.min() <= STACKABLE:
        # Gathering from a matrix is much quicker than multiplying features for each problem.
        small = gram(kernel.F.astype(float, copy=False))

    def solve(problems: np.ndarray) -> None:
        places = batch.bounds[problems, None] + np.arange(sizes[problems[0]])
        members, y = batch.members[places].astype(np.intp), batch.signs[places][..., None]
        weights = batch.weights[members]
        if members.shape[1] <= STACKABLE:
            K = _blocks(small, members)
            fits = [solve_stack(K, y, weights, C, tol) for C in Cs]
        else:
            places, members, y = places[0], members[0], y[0]
            fits = solve_least_squares(kernel, members, y, weights[0], Cs, tol, n_jobs)
        for c, fit in enumerate(fits):
            batch.betas[c, places] = fit.beta[..., 0]
            found = fit.intercept, fit.objective(y), fit.converged
            for column, values in zip((INTERCEPT, OBJECTIVE, CONVERGED), found, strict=True):
                batch.results[problems, c, column] = values.ravel()
            supports[c, members[fit.supports(y)]] = True

    map_threads(solve, stacks, n_jobs)
    return supports


def _blocks(kernel: Kernel, members: np.ndarray) -> np.ndarray:
    """The kernel among the objects in each row of `members`."""
    if isinstance(kernel, np.ndarray):
        return kernel[members[:, :, None], members[:, None, :]]
    return np.array([among(kernel, objects) for objects in members])
