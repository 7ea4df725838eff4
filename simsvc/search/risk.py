"""Structural risk minimization: ranking the candidates by their VC bound, without folds."""

from collections.abc import Sequence

import numpy as np

from similarities.runtime.parallel import map_tasks
from simsvc.model.recipe import Recipe, Solved, by_family, solve
from simsvc.model.training_set import TrainingSet
from simsvc.search.screen import Rating
from simsvc.solvers.sources import as_array
from simsvc.theory import enclosing_sphere, vc_dimension, vc_risk_bound


def rate_by_risk(training: TrainingSet, recipes: Sequence[Recipe]) -> dict[Recipe, Rating]:
    families = by_family(training, recipes)
    parts = map_tasks(_rate_family, families, training.solving.n_jobs, (training,))
    return {recipe: rating for part in parts for recipe, rating in part.items()}


def _rate_family(training: TrainingSet, family: Sequence[Recipe]) -> dict[Recipe, Rating]:
    return {
        recipe: Rating(risk, -risk, C)
        for solved in solve(training, family)
        for recipe, risk, C in zip(solved.recipes, _risks(solved, training), solved.Cs, strict=True)
    }


def _risks(solved: Solved, training: TrainingSet) -> np.ndarray:
    """The VC risk bound for each C, averaged over the problems.

    The sphere around all objects serves every problem.
    """
    kernel = as_array(solved.repaired.kernel).astype(float)
    diameter = enclosing_sphere(kernel, tol=0.01).diameter
    signs = training.scheme.signs(training.codes, np.ones(len(training), dtype=bool)).toarray()
    sizes = np.count_nonzero(signs, axis=0)
    risks = []
    for machines in solved.machines:
        outputs = (machines.coef.T @ kernel).T
        norms = np.sqrt(np.maximum((machines.coef.toarray() * outputs).sum(axis=0), 1e-300))
        inside = ((outputs + machines.intercept) * signs < 1 - 10 * training.solving.tol) & (
            signs != 0
        )
        each = [
            vc_risk_bound(errors / m, vc_dimension(diameter, 2 / norm, m - 1), m)
            for errors, norm, m in zip(inside.sum(axis=0), norms, sizes, strict=True)
        ]
        risks.append(np.mean(each))
    return np.array(risks)
