"""Seeded random problems, each judged by the optimality conditions and against cvxopt.

Usage: python benchmarks/stress.py [count [first seed]]
"""

import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from simsvc.errors import InseparableError
from simsvc.schemes.machines import train_machines
from simsvc.solvers.kkt import check_optimality
from simsvc.solvers.sources import Features, Rows

FAMILIES = ("plain", "tiny", "degenerate", "badly scaled", "indefinite", "float32", "duplicated")
TOL = 1e-6


@dataclass
class Problem:
    family: str
    K: np.ndarray
    F: np.ndarray | None
    codes: np.ndarray
    weights: np.ndarray
    C: float
    loss: str


def draw(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    n = rng.integers(2, 6) if family == "tiny" else rng.integers(6, 90)
    codes = rng.permutation(np.r_[0, 1, rng.random(n - 2) < rng.uniform(0.1, 0.9)]).astype(int)
    X = rng.normal(size=(n, rng.choice([1, 2, 5, 30]))) + rng.choice([0, 1, 5]) * codes[:, None]
    if family == "duplicated":
        X = X[rng.integers(max(n // 3, 1), size=n)]
    elif family == "degenerate":  # ties on a grid, all objects on a line, or all in one place
        X = [X.round(), X[:, :1] * X[0], np.ones_like(X), np.zeros_like(X)][rng.integers(4)]

    F = X if rng.random() < 0.5 else None
    if family == "badly scaled" and F is not None:  # uneven features, uneven objects, or far away
        F = [
            X * 10 ** rng.uniform(-3, 2, X.shape[1]),
            X * 10 ** rng.uniform(-2, 1.5, (n, 1)),
            X + 300,
        ][rng.integers(3)]
    if F is not None:
        K = F @ F.T
    elif rng.random() < 0.25:
        K = -cdist(X, X)  # only conditionally positive definite
    else:
        K = np.exp(-cdist(X, X, "sqeuclidean") / X.shape[1] * 10 ** rng.uniform(-1.5, 1))

    C = np.inf if rng.random() < 0.15 else 10 ** rng.uniform(-3, 3)
    if family == "badly scaled":
        unit = 10 ** rng.uniform(-12, 12)
        K, F, C = K * unit, None if F is None else F * np.sqrt(unit), C / unit
    elif family == "indefinite":
        noise = rng.normal(size=(n, n))
        K, F = [np.tanh(K - 0.5), K + 0.3 * (noise + noise.T), -K][rng.integers(3)], None
        C = min(C, 1e3)
    elif family == "float32" and F is None:
        K = K.astype(np.float32)
    elif family == "float32":
        F = F.astype(np.float32)
        K = F.astype(float) @ F.astype(float).T

    weights = np.ones(n)
    if rng.random() < 0.3:
        weights = 10 ** rng.uniform(-1, 1, n) * (rng.random(n) < 0.85)
        weights[[codes.argmin(), codes.argmax()]] = 1
    loss = "squared_sum" if family != "indefinite" and rng.random() < 0.3 else "hinge"
    return Problem(family, K, F, codes, weights, C, loss)


def solve(problem, kernel, solver="smo"):
    """The machine, or None if the classes are found inseparable."""
    options = {"weights": problem.weights, "loss": problem.loss, "solver": solver, "tol": TOL}
    try:
        return train_machines(kernel, problem.codes, [problem.C], n_jobs=1, **options)[0]
    except InseparableError:
        return None


def optimality(problem, machine):
    coef, y = machine.coef.toarray()[:, 0], 2.0 * problem.codes - 1
    return check_optimality(
        problem.K, y, coef, machine.intercept[0], problem.C, problem.weights, problem.loss
    )


def judge(seed):
    """Return how the problem was confirmed, or a verdict that starts with "FAILED"."""
    problem = draw(seed)
    K = problem.K
    kernels = {"dense": K, "rows": Rows(lambda a, b: K[np.ix_(a, b)], K.diagonal(), K.nbytes // 10)}
    if problem.F is not None:
        kernels["features"] = Features(problem.F)
    machines = {name: solve(problem, kernel) for name, kernel in kernels.items()}

    reference, verdict = None, "optimal by the KKT check (indefinite)"
    if problem.family != "indefinite":
        try:
            reference = solve(problem, K, "cvxopt")
            verdict = "equal to cvxopt" if reference else "inseparable, as cvxopt finds"
        except ValueError:
            verdict = "optimal by the KKT check (cvxopt gave up)"
        if reference and not reference.converged[0]:
            reference, verdict = None, "optimal by the KKT check (cvxopt gave up)"

    # A hard margin that passes the KKT check proves the classes separable, whatever cvxopt says.
    if verdict.startswith("inseparable") and any(machines.values()):
        verdict = "optimal by the KKT check (cvxopt gave up)"

    for name, machine in machines.items():
        if machine is None and verdict.startswith("inseparable"):
            continue
        if machine is None:
            return f"FAILED: {name} alone finds the classes inseparable"
        found = optimality(problem, machine)
        # No solver can know a margin better than float64 can add it up.
        rounding = 1e-14 * float(np.abs(K).max()) * np.abs(machine.coef.data).sum()
        if not machine.converged[0]:
            return f"FAILED: {name} did not converge"
        if not (found.infeasibility <= 1e-9 and found.violation <= 2 * TOL + rounding):
            return f"FAILED: {name} is not optimal: {found}"
        if not np.isclose(machine.objective[0], found.objective, 1e-5 + rounding / 50, atol=0):
            return f"FAILED: {name} reports {machine.objective[0]}, but has {found.objective}"
        if reference and not np.isclose(found.objective, reference.objective[0], 1e-4, 0):
            return f"FAILED: {name} has {found.objective}, cvxopt {reference.objective[0]}"
    return verdict


def main(count=2000, first=0):
    verdicts, slowest = Counter(), 0.0
    for seed in range(first, first + 7):  # compiles
        judge(seed)
    for seed in range(first, first + count):
        start = time.perf_counter()
        verdict = judge(seed)
        slowest = max(slowest, time.perf_counter() - start)
        if verdict.startswith("FAILED"):
            p = draw(seed)
            print(f"seed {seed} ({p.family}, {p.loss}, C={p.C:.3g}) {verdict}")
        verdicts[verdict.split(":")[0]] += 1
    for verdict, times in verdicts.most_common():
        print(f"{times:6} {verdict}")
    print(f"The slowest problem took {slowest:.2f} s on all solvers together.")
    return verdicts["FAILED"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
