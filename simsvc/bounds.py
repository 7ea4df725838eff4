"""Bounds on the error of a support vector classifier, computed from its kernel alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from simsvc.errors import InputError
from simsvc.estimators.svc import SimilaritySVC
from simsvc.model.recipe import Trained, Workbench
from simsvc.solvers.sources import Features

__all__ = [
    "Bounds",
    "Sphere",
    "assess",
    "enclosing_sphere",
    "leave_one_out_bound",
    "margin",
    "vc_dimension",
    "vc_risk_bound",
]


@dataclass(frozen=True, eq=False)
class Sphere:
    """A sphere in the kernel's space. Its center is the mean of the objects under ``weights``."""

    radius: float
    weights: np.ndarray

    @property
    def diameter(self) -> float:
        return 2 * self.radius


@dataclass(frozen=True)
class Bounds:
    """The theory's figures for the classifier between two classes.

    A figure is None where it does not apply. ``notes`` say why, and which bounds are vacuous.
    ``margin_error`` is the share of training objects that are wrong or inside the margin.
    """

    classes: tuple[Any, Any]
    n_objects: int
    n_support: int
    margin_error: float
    leave_one_out: float | None
    margin: float | None
    diameter: float | None
    vc_dimension: float | None
    risk: float | None
    notes: tuple[str, ...]


def margin(kernel: Any, coef: Any) -> float:
    """The width 2/‖w‖ of the margin, for the signed weights α·y of the objects in ``kernel``."""
    coef = np.ravel(coef)
    squared_norm = float(coef @ np.asarray(kernel) @ coef)
    if squared_norm < 0:
        raise InputError("‖w‖² is negative, so there is no margin. Repair the kernel first.")
    return 2 / math.sqrt(squared_norm) if squared_norm else math.inf


def leave_one_out_bound(n_support: int, n_objects: int) -> float:
    """#SV/m. Leaving out an object that is no support vector changes nothing."""
    if not 0 <= n_support <= n_objects or not n_objects:
        raise InputError(f"{n_support} support vectors cannot come from {n_objects} objects.")
    return n_support / n_objects


def enclosing_sphere(kernel: Any, tol: float = 1e-4) -> Sphere:
    """The smallest sphere around the objects of a PSD kernel, to a relative ``tol`` in R².

    It maximizes Σβ_i K_ii − βᵀKβ over the simplex, moving weight from the nearest object that has
    some to the farthest. The radius reaches the farthest object, so it always encloses them all.
    """
    kernel = np.asarray(kernel)
    if kernel.ndim != 2 or kernel.shape[0] != kernel.shape[1] or not np.isfinite(kernel).all():
        raise InputError(f"The kernel must be square and finite; its shape is {kernel.shape}.")
    diagonal = kernel.diagonal().astype(float)
    weights = np.zeros(len(kernel))
    weights[0] = 1.0
    products = kernel[0].astype(float)
    for _ in range(1000 + 100 * len(kernel)):
        reach = diagonal - 2 * products + weights @ products  # squared distances from the center
        far, near = reach.argmax(), np.where(weights > 0, reach, np.inf).argmin()
        if reach[far] - weights @ reach <= tol * reach[far] or far == near:
            break
        apart = diagonal[far] + diagonal[near] - 2 * kernel[far, near]
        step = weights[near]
        if apart > 0:
            step = min(step, (reach[far] - reach[near]) / (2 * apart))
        weights[far] += step
        weights[near] -= step
        products += step * (kernel[far].astype(float) - kernel[near])
    farthest = np.max(diagonal - 2 * products) + weights @ products
    return Sphere(math.sqrt(max(farthest, 0.0)), weights)


def vc_dimension(diameter: float, margin: float, dimension: float = math.inf) -> float:
    """1 + min(d, D²/M²), for gap-tolerant classifiers of margin M in a sphere of diameter D."""
    if not (diameter >= 0 and margin > 0 and dimension >= 0):
        raise InputError("The margin must be positive, and the diameter and dimension at least 0.")
    return 1 + min(dimension, (diameter / margin) ** 2)


def vc_risk_bound(error: float, vc: float, n_objects: int, delta: float = 0.05) -> float:
    """Vapnik's bound on the true error, which holds with probability 1 − δ.

    It is error + √((h(log(2m/h) + 1) − log(δ/4)) / m), for the VC dimension h and m objects.
    """
    if not (0 <= error <= 1 and vc > 0 and n_objects > 0 and 0 < delta < 1):
        raise InputError("error and delta must lie between 0 and 1, vc and n_objects above 0.")
    h = min(vc, 2 * n_objects)  # past 2m the formula would fall again
    capacity = h * (math.log(2 * n_objects / h) + 1) - math.log(delta / 4)
    return error + math.sqrt(capacity / n_objects)


def assess(estimator: SimilaritySVC, X: Any, y: Any, delta: float = 0.05) -> list[Bounds]:
    """Train a copy of a :class:`SimilaritySVC`, and give the bounds for each pair of classes."""
    if not isinstance(estimator, SimilaritySVC):
        raise InputError(
            f"The bounds hold for one fixed kernel and C, not for a {type(estimator).__name__}. "
            "Pass a SimilaritySVC."
        )
    model = clone(estimator)
    bench = Workbench(model._read(X, y, None, on_demand=False), model._settings())
    (trained,) = bench.train([model._recipe()])
    codes, classes = bench.training.codes, bench.training.classes.tolist()
    machines, action = trained.machines[0], trained.repair.action
    results = []
    for pair, (a, b) in enumerate(zip(*np.triu_indices(len(classes), 1), strict=True)):
        members = np.flatnonzero((codes == a) | (codes == b))
        kernel, m = _part(trained.kernel, members), len(members)
        coef = machines.coef[:, [pair]].toarray()[members, 0]
        outputs = (kernel @ coef + machines.intercept[pair]) * np.where(codes[members] == b, 1, -1)
        error, n_support = float(np.mean(outputs < 1 - 10 * model.tol)), np.count_nonzero(coef)
        means = kernel.mean(axis=0)
        values = np.linalg.eigvalsh(kernel - means - means[:, None] + means.mean())
        noise = 1e-6 * np.abs(values).max()
        head = (classes[a], classes[b]), m, int(n_support), error
        if values[0] < -10 * noise:
            why = "The kernel is indefinite, so it has no geometry and no bound applies."
            results.append(Bounds(*head, None, None, None, None, None, (why,)))
            continue
        width, diameter = margin(kernel, coef), enclosing_sphere(kernel).diameter
        vc = vc_dimension(diameter, width, int(np.count_nonzero(values > noise)))
        risk, loo = vc_risk_bound(error, vc, m, delta), leave_one_out_bound(int(n_support), m)
        notes = [
            f"The {name} bound, {value:.2f}, is vacuous: guessing does as well."
            for name, value in (("leave-one-out", loo), ("VC risk", risk))
            if value >= 0.5
        ]
        if action in ("clip", "flip", "ridge"):
            notes.append(
                f"The {action} was fitted to these objects, and the bounds assume a kernel that "
                "was fixed beforehand. Read them as estimates."
            )
        results.append(Bounds(*head, loo, width, diameter, vc, risk, tuple(notes)))
    return results


def structural_risks(trained: Trained, codes: np.ndarray, tol: float) -> np.ndarray:
    """The VC risk bound for each C, averaged over the pairs of classes.

    The sphere around all objects serves every pair.
    """
    kernel = _part(trained.kernel, np.arange(len(codes)))
    diameter = enclosing_sphere(kernel, tol=0.01).diameter
    first, second = np.triu_indices(codes.max() + 1, 1)
    signs = (codes[:, None] == second).astype(float) - (codes[:, None] == first)
    sizes = np.count_nonzero(signs, axis=0)
    risks = []
    for machines in trained.machines:
        outputs = (machines.coef.T @ kernel).T
        norms = np.sqrt(np.maximum((machines.coef.toarray() * outputs).sum(axis=0), 1e-300))
        inside = ((outputs + machines.intercept) * signs < 1 - 10 * tol) & (signs != 0)
        per_pair = [
            vc_risk_bound(errors / m, vc_dimension(diameter, 2 / norm, m - 1), m)
            for errors, norm, m in zip(inside.sum(axis=0), norms, sizes, strict=True)
        ]
        risks.append(np.mean(per_pair))
    return np.array(risks)


def _part(kernel: np.ndarray | Features, members: np.ndarray) -> np.ndarray:
    if isinstance(kernel, Features):
        rows = kernel.F[members].astype(float)
        return rows @ rows.T
    return kernel[np.ix_(members, members)].astype(float)
