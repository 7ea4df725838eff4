"""``train``: from a training set and recipes to a model that needs as few objects as possible."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from simsvc.errors import SolverWarning, warn
from simsvc.model.calibration import Calibration
from simsvc.model.member import Member
from simsvc.model.model import Model
from simsvc.model.recipe import Recipe, Solved, grouped, solve
from simsvc.model.records import Dual
from simsvc.model.training_set import TrainingSet


def train(
    training: TrainingSet,
    recipes: Sequence[Recipe],
    calibration: Calibration | None = None,
    start: Any = None,
) -> Model:
    """Train the recipes, and add up their decisions with their votes as weights.

    ``start`` gives signed weights, objects × problems, for the solver to start from.
    """
    leader = max(recipes, key=lambda recipe: recipe.vote)
    members, frozen = [], []
    is_support = np.zeros(len(training), dtype=bool)
    for solved in solve(training, recipes, start):
        members.append(_fold(solved))
        for recipe, machines, C in zip(solved.recipes, solved.machines, solved.Cs, strict=True):
            is_support[machines.coef.indices] = True
            frozen.append(replace(recipe, family=solved.converted.frozen, absolute_C=float(C)))
            if recipe is leader:
                first, report = machines, solved.converted.report(solved.repaired)
    if not first.converged.all():
        warn(
            "The solver stopped before it met the tolerance, so the classifier may be poor. "
            "Lower C, repair the kernel, or divide the matrix by its typical value.",
            category=SolverWarning,
        )
    support, proximities = np.flatnonzero(is_support), training.proximities
    members = _merge(members)
    used = {k for member in members for k in member.view.channels}
    model = Model(
        training.scheme,
        proximities.columns,
        proximities.column_ids,
        proximities.source.guarded({k: c for k, c in proximities.cleaned.items() if k in used}),
        proximities.channels,
        tuple(members),
        support,
        report,
        calibration,
        Dual(first.coef.tocsr()[support].T, first.intercept, first.objective, first.n_iter),
        recipes=tuple(sorted(frozen, key=lambda recipe: -recipe.vote)),
        training=replace(training, proximities=proximities.without_measured()),
    )
    needed = np.zeros(len(model.required), dtype=bool)
    for member in members:
        needed |= member.reads()
    if not needed.any() or any(model.channels[k].completion is not None for k in used):
        needed[:] = True
    columns = np.flatnonzero(needed)
    return model.with_members([member.narrowed(columns) for member in members], columns)


def _fold(solved: Solved) -> Member:
    """The weighted sum of classifiers on one kernel is one classifier on it."""
    votes = [(recipe.vote, m) for recipe, m in zip(solved.recipes, solved.machines, strict=True)]
    # The repair is linear in the row, so fold it into the weights once.
    weights, offset = solved.repaired.replay.pull_back(sum(vote * m.coef for vote, m in votes))
    weights = weights.toarray() if sparse.issparse(weights) else weights
    conversion, weights = solved.converted.conversion.folded(weights)
    intercept = offset + sum(vote * machines.intercept for vote, machines in votes)
    return Member(solved.converted.view, conversion, weights, intercept)


def _merge(members: Sequence[Member]) -> list[Member]:
    """Add up the members that convert rows in the same way."""

    def key(member: Member) -> Hashable:
        conversion = member.conversion
        return member.view, conversion.name, conversion.kind, conversion.gamma, conversion.scale

    return [
        replace(
            group[0],
            weights=sum(member.weights for member in group),
            intercept=np.sum([member.intercept for member in group], axis=0),
        )
        for group in grouped(members, key)
    ]
