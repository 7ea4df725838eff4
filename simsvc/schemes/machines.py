"""Training the two-class problems of a scheme: the only door to the solvers."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from similarities.runtime.parallel import count_workers, dask_client, map_tasks
from simsvc.errors import InputError, InseparableError, Option
from simsvc.schemes.base import Scheme
from simsvc.schemes.one_against_one import OneAgainstOne
from simsvc.schemes.one_against_rest import OneAgainstRest
from simsvc.solvers.batch import CONVERGED, INTERCEPT, N_ITER, OBJECTIVE, Batch
from simsvc.solvers.least_squares import Fit, solve_least_squares
from simsvc.solvers.problem import Overlap, Stopping, make_feasible
from simsvc.solvers.run import Job
from simsvc.solvers.sources import Kernel
from simsvc.solvers.stacks import solve_batch

SCHEMES: dict[str, type[Scheme]] = {"ovo": OneAgainstOne, "ovr": OneAgainstRest}
LOSSES = ("hinge", "least_squares", "squared_sum")


class Solving(NamedTuple):
    """The solver, the largest violation of the optimality conditions that it accepts, its cores,
    and its most steps for one problem and one box; by default enough for any sound problem."""

    solver: str = "smo"
    tol: float = 1e-3
    n_jobs: int | None = -1
    max_iter: int | None = None


@dataclass(frozen=True, eq=False)
class Machines:
    """One classifier for each problem of a scheme. Its decision is ``rows @ coef + intercept``.

    Attributes
    ----------
    coef : array or csc_array of shape (n_objects, n_problems)
        The signed weights α·y.
    intercept, objective, n_iter, converged : ndarray of shape (n_problems,)
        `objective` is that of the dual.
    support : callable
        Finds the support vectors; one may be listed several times.
    """

    coef: Any
    intercept: np.ndarray
    objective: np.ndarray
    n_iter: np.ndarray
    converged: np.ndarray
    support: Callable[[], np.ndarray]


def train_machines(
    kernel: Kernel,
    codes: np.ndarray,
    Cs: Sequence[float] | np.ndarray,
    *,
    scheme: Scheme | None = None,
    weights: np.ndarray | None = None,
    loss: str = "hinge",
    start: sparse.sparray | np.ndarray | None = None,
    **options: Any,
) -> list[Machines]:
    """Train every problem for each C.

    Parameters
    ----------
    kernel : ndarray, Features or Rows
        Symmetric and finite; neither is checked here.
    codes : ndarray of int
        The class of each object, from 0 to k − 1.
    Cs : ascending sequence of float
        Each solve starts from the one before. ``inf`` is the hard margin.
    scheme : Scheme, optional
        One against one by default.
    weights : ndarray, optional
        Object i has the box ``C * weights[i]``.
    start : array of shape (n_objects, n_problems), optional
        Signed weights to start from. They need not be feasible.
    **options
        Those of :class:`Solving`.
    """
    codes, path = np.asarray(codes), np.array(Cs, dtype=np.float64)
    weights = np.ones(len(codes)) if weights is None else np.asarray(weights, np.float64)
    _check(kernel, codes, path, weights)
    scheme, solving = scheme or OneAgainstOne(np.arange(codes.max() + 1)), Solving(**options)
    if loss == "least_squares" and np.isinf(path[-1]):
        raise InputError(
            Option("loss", "least_squares"), " has no hard margin. Use a finite ", Option("C"), "."
        )
    if loss == "least_squares" and (scheme.n_problems == 1 or not scheme.parts(codes).any()):
        ((members, y),) = scheme.targets(codes, weights > 0)  # one solve serves all problems
        fits = solve_least_squares(
            kernel, members, y, weights[members], path, solving.tol, solving.n_jobs
        )
        return [_from_fit(fit, members, y, len(codes)) for fit in fits]
    batch = Batch.of(scheme.signs(codes, weights > 0), scheme.parts(codes), weights, len(path))
    if loss == "least_squares":
        supports = solve_batch(kernel, batch, path, solving.tol, solving.n_jobs)
        return [_from_batch(batch, c, np.flatnonzero(mask)) for c, mask in enumerate(supports)]
    if start is not None:
        _seed(batch, sparse.csc_array(start), path[0] if loss == "hinge" else np.inf)
    job = Job(batch, path, loss, solving.solver, Stopping(float(solving.tol), solving.max_iter))
    try:
        _run(job, kernel, solving.n_jobs)
    except Overlap as error:
        raise InseparableError(
            f"{scheme.describe(error.args[0])} are inseparable (not separable by this kernel), so "
            f"a hard margin, ",
            Option("C", np.inf),
            ", has no solution. Use a finite C, and look for duplicate objects with different "
            "labels.",
        ) from None
    return [_from_batch(batch, c) for c in range(len(path))]


def _from_batch(batch: Batch, c: int, support: np.ndarray | None = None) -> Machines:
    coef, result = batch.coef(c), np.ascontiguousarray(batch.results[:, c].T)
    return Machines(
        coef,
        result[INTERCEPT],
        result[OBJECTIVE],
        result[N_ITER].astype(np.int64),
        (result[CONVERGED] > 0) & np.isfinite(result[OBJECTIVE]),
        (coef.indices if support is None else support).view,
    )


def _from_fit(fit: Fit, members: np.ndarray, y: np.ndarray, n: int) -> Machines:
    if len(coef := fit.beta) < n:
        coef = np.zeros((n, coef.shape[1]), coef.dtype)
        coef[members] = fit.beta
    steps = np.ones(y.shape[1], np.int64)
    return Machines(
        coef,
        fit.intercept,
        fit.objective(y),
        steps,
        fit.converged,
        lambda: members[fit.supports(y)],
    )


def _run(job: Job, kernel: Kernel, n_jobs: int | None) -> None:
    """Solve here, or in parts on the user's cluster."""
    if len(job.batch) == 1 or dask_client(n_jobs) is None:
        job.run(kernel, count_workers(n_jobs))
        return
    runs = np.array_split(np.arange(len(job.batch)), min(len(job.batch), 64))
    tasks = [(run[0], replace(job, batch=job.batch.part(run[0], run[-1] + 1))) for run in runs]
    for (_, part), solved in zip(
        tasks, map_tasks(_run_remotely, tasks, n_jobs, (kernel,)), strict=True
    ):
        part.batch.betas[:], part.batch.results[:] = solved


def _run_remotely(kernel: Kernel, task: tuple[int, Job]) -> tuple[np.ndarray, np.ndarray]:
    first, job = deepcopy(task)  # what arrives over the network may be read-only
    try:
        job.run(kernel, 1)
    except Overlap as error:
        raise Overlap(first + error.args[0]) from None
    return job.batch.betas, job.batch.results


def _check(kernel: Kernel, codes: np.ndarray, Cs: np.ndarray, weights: np.ndarray) -> None:
    """Refuse what would send the compiled loops out of bounds or round in circles."""
    n = len(codes)
    if Cs.ndim != 1 or not Cs.size or not Cs[0] > 0 or not (Cs[1:] >= Cs[:-1]).all():
        raise InputError(f"The values of C must be positive and ascending, not {Cs}.")
    if len(kernel) != n or (isinstance(kernel, np.ndarray) and kernel.shape != (n, n)):
        raise InputError(f"The kernel must be {n} × {n}, with a row for each label.")
    if not n or codes.min() < 0 or codes.max() < 1:
        raise InputError("The class codes must run from 0 to k − 1, with at least two classes.")
    if weights.shape != (n,) or not 0 <= weights.min() <= weights.max() < np.inf:
        raise InputError(f"The weights must be {n} finite numbers, none of them negative.")
    if not weights.any():
        raise InputError("All weights are zero. Give some objects a positive weight.")


def _seed(batch: Batch, start: sparse.csc_array, C: float) -> None:
    columns = np.repeat(np.arange(len(batch)), np.diff(batch.bounds))
    batch.betas[0] = start[batch.members, columns]
    for p in range(len(batch)):
        beta, (_, y, weights) = batch.betas[0, batch.span(p)], batch.problem(p)
        beta[:] = make_feasible(beta, y, C * weights)
