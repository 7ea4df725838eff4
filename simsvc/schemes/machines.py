"""Many classes, one against one: the estimators' only door to the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from similarities.runtime.jit import jit
from simsvc.errors import InputError
from simsvc.solvers.batch import CONVERGED, INTERCEPT, N_ITER, OBJECTIVE, Pairs
from simsvc.solvers.problem import InseparableError, Stopping, make_feasible
from simsvc.solvers.run import Training
from simsvc.solvers.sources import Kernel

__all__ = ["InseparableError", "Machines", "class_scores", "train_pairs"]


@dataclass(frozen=True, eq=False)
class Machines:
    """One classifier for each pair of classes, in the order of ``numpy.triu_indices(k, 1)``.

    ``rows @ coef + intercept`` is positive for the second class of a pair.

    Attributes
    ----------
    coef : csc_array of shape (n_objects, n_pairs)
        The signed weights α·y.
    intercept, objective, n_iter, converged : ndarray of shape (n_pairs,)
        `objective` is that of the dual.
    """

    coef: sparse.csc_array
    intercept: np.ndarray
    objective: np.ndarray
    n_iter: np.ndarray
    converged: np.ndarray


def train_pairs(
    kernel: Kernel,
    codes: np.ndarray,
    Cs: Sequence[float] | np.ndarray,
    *,
    weights: np.ndarray | None = None,
    loss: str = "hinge",
    solver: str = "smo",
    tol: float = 1e-3,
    n_jobs: int | None = -1,
    start: sparse.sparray | np.ndarray | None = None,
    max_iter: int | None = None,
) -> list[Machines]:
    """Train every pair of classes for each C.

    Parameters
    ----------
    kernel : ndarray, Features or Rows
        Symmetric and finite; neither is checked here.
    codes : ndarray of int
        The class of each object, from 0 to k − 1.
    Cs : ascending sequence of float
        Each solve starts from the one before. ``inf`` is the hard margin.
    weights : ndarray, optional
        Object i has the box ``C * weights[i]``.
    loss : {"hinge", "squared_sum"}
    solver : {"smo", "cvxopt"}
    tol : float
        The largest violation of the optimality conditions that is accepted.
    n_jobs : int
    start : array of shape (n_objects, n_pairs), optional
        Signed weights to start from. They need not be feasible.
    max_iter : int, optional
        The most steps for one pair and one box. By default, enough for any sound problem.

    Raises
    ------
    InseparableError
        If a hard margin has no solution.
    """
    codes, path = np.asarray(codes), np.array(Cs, dtype=np.float64)
    weights = np.ones(len(codes)) if weights is None else np.asarray(weights, np.float64)
    _check(kernel, codes, path, weights, loss, solver, tol)
    stop = Stopping(float(tol), None if max_iter is None else int(max_iter))
    pairs = Pairs.of(codes, weights, len(path))
    if start is not None:
        _seed(pairs, sparse.csc_array(start), len(codes), path[0] if loss == "hinge" else np.inf)
    Training(pairs, codes, path, loss, solver, stop).run(kernel, n_jobs)
    results = np.ascontiguousarray(pairs.results.transpose(1, 2, 0))
    return [
        Machines(
            pairs.coef(c, len(codes)),
            result[INTERCEPT],
            result[OBJECTIVE],
            result[N_ITER].astype(np.int64),
            (result[CONVERGED] > 0) & np.isfinite(result[OBJECTIVE]),
        )
        for c, result in enumerate(results)
    ]


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn objects × pairs of decisions into objects × classes of votes.

    Ties are broken by the summed decisions, squeezed into (−⅓, ⅓) so that they never outweigh
    a vote. This is scikit-learn's ``decision_function_shape="ovr"``.
    """
    decisions = np.require(decisions, np.float64, ["C", "W"])
    if decisions.ndim != 2 or decisions.shape[1] != n_classes * (n_classes - 1) // 2:
        raise InputError(
            f"Decisions of shape {decisions.shape} lack one column per pair of {n_classes} classes."
        )
    scores = np.zeros((len(decisions), n_classes))
    _vote(decisions, scores, np.empty(n_classes))
    return scores


@jit(fastmath={"reassoc"})
def _vote(decisions: np.ndarray, scores: np.ndarray, sums: np.ndarray) -> None:
    k = sums.size
    for row in range(len(decisions)):
        votes, offset = scores[row], 0
        for a in range(k):
            sums[a] = 0.0
        for a in range(k):
            against, others, totals = decisions[row, offset:], votes[a + 1 :], sums[a + 1 :]
            lost, total = 0.0, 0.0
            for b in range(others.size):
                wins = 1.0 if against[b] > 0 else 0.0
                others[b] += wins
                totals[b] += against[b]
                lost += wins
                total += against[b]
            offset += others.size
            confidence = sums[a] - total
            votes[a] = (votes[a] + others.size - lost) + confidence / (3 * (abs(confidence) + 1))


def _check(
    kernel: Kernel,
    codes: np.ndarray,
    Cs: np.ndarray,
    weights: np.ndarray,
    loss: str,
    solver: str,
    tol: float,
) -> None:
    """Refuse what would send the compiled loops out of bounds or round in circles."""
    n = len(codes)
    if loss not in ("hinge", "squared_sum"):
        raise InputError(f"loss must be 'hinge' or 'squared_sum', not {loss!r}.")
    if solver not in ("smo", "cvxopt"):
        raise InputError(f"solver must be 'smo' or 'cvxopt', not {solver!r}.")
    if not tol > 0:
        raise InputError(f"tol must be positive, not {tol}.")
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


def _seed(pairs: Pairs, start: sparse.csc_array, n: int, C: float) -> None:
    if start.shape != (n, len(pairs)):
        raise InputError(f"start must be objects × pairs, {(n, len(pairs))}, not {start.shape}.")
    columns = np.repeat(np.arange(len(pairs)), np.diff(pairs.bounds))
    pairs.betas[0] = start[pairs.members, columns]
    for span in map(pairs.span, range(len(pairs))):
        box = C * pairs.weights[span]
        pairs.betas[0, span] = make_feasible(pairs.betas[0, span], pairs.signs[span], box)
