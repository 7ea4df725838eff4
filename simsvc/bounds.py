"""Bounds on the error of a support vector classifier, computed from its kernel alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simsvc.errors import InputError, Option
from simsvc.estimators.svc import SimilaritySVC
from simsvc.estimators.training import fixed_recipe, read_training_set
from simsvc.model.recipe import solve
from simsvc.solvers.sources import among
from simsvc.theory import (
    Sphere,
    enclosing_sphere,
    leave_one_out_bound,
    margin,
    vc_dimension,
    vc_risk_bound,
)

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


def assess(estimator: SimilaritySVC, X: Any, y: Any, delta: float = 0.05) -> list[Bounds]:
    """Train a copy of a :class:`SimilaritySVC`, and give the bounds for each pair of classes."""
    if not isinstance(estimator, SimilaritySVC):
        raise InputError(
            f"The bounds hold for one fixed kernel and C, not for a {type(estimator).__name__}. "
            "Pass a SimilaritySVC."
        )
    if estimator.loss == "least_squares":
        raise InputError(
            "The bounds need a margin. Leave out ", Option("loss", estimator.loss), "."
        )
    options = estimator.get_params(deep=False)
    training = read_training_set(options, X, y, whole=True)
    (solved,) = solve(training, [fixed_recipe(options)])
    scheme, (machines,), action = training.scheme, solved.machines, solved.repaired.replay.action
    signs = scheme.signs(training.codes, np.ones(len(training), dtype=bool))
    results = []
    for p in range(scheme.n_problems):
        side = signs[:, [p]]
        kernel, m = among(solved.repaired.kernel, side.indices).astype(float), side.nnz
        coef = machines.coef[:, [p]].toarray()[side.indices, 0]
        outputs = (kernel @ coef + machines.intercept[p]) * side.data
        error, n_support = float(np.mean(outputs < 1 - 10 * estimator.tol)), np.count_nonzero(coef)
        means = kernel.mean(axis=0)
        values = np.linalg.eigvalsh(kernel - means - means[:, None] + means.mean())
        noise = 1e-6 * np.abs(values).max()
        head = scheme.sides(p), m, int(n_support), error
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
        if action not in ("none", "center"):
            notes.append(
                f"The {action} was fitted to these objects, and the bounds assume a kernel that "
                "was fixed beforehand. Read them as estimates."
            )
        results.append(Bounds(*head, loo, width, diameter, vc, risk, tuple(notes)))
    return results
