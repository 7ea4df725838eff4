"""From trained recipes to a predictor that needs as few objects as possible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from simsvc.errors import InputError, SolverWarning, warn
from simsvc.kernels.report import RepairReport
from simsvc.model.model import Member, Predictor, References
from simsvc.model.recipe import Recipe, Trained, Workbench, frozen, grouped
from simsvc.proximities.guard import fit_guard
from simsvc.schemes.machines import InseparableError, Machines


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of training.

    Attributes
    ----------
    recipes : with their units and widths frozen, the heaviest vote first
    support : the objects that are support vectors of any recipe
    machines, report, C : those of the first recipe
    """

    predictor: Predictor
    recipes: tuple[Recipe, ...]
    support: np.ndarray
    machines: Machines
    report: RepairReport
    C: float = np.nan


def fit_recipes(bench: Workbench, recipes: Sequence[Recipe], start: Any = None) -> Fit:
    """Train the recipes, and add up their decisions with their votes as weights."""
    leader = max(recipes, key=lambda recipe: recipe.vote)
    members, settled = [], []
    support = np.zeros(len(bench.training), dtype=bool)
    try:
        for trained in bench.train(recipes, start):
            members.append(_fold(trained))
            for recipe, machines, C in zip(
                trained.recipes, trained.machines, trained.Cs, strict=True
            ):
                support[machines.coef.indices] = True
                settled.append(frozen(recipe, trained))
                if recipe is leader:
                    first, report, leading_C = machines, trained.report(), float(C)
    except InseparableError as error:
        raise _named(error, bench.training.classes) from None
    if not first.converged.all():
        warn(
            "The solver stopped before it met the tolerance, so the classifier may be poor. "
            "Lower C, repair the kernel, or divide the matrix by its typical value.",
            category=SolverWarning,
        )
    settled.sort(key=lambda recipe: -recipe.vote)
    predictor = assemble(bench, _merge(members))
    return Fit(predictor, tuple(settled), np.flatnonzero(support), first, report, leading_C)


def assemble(bench: Workbench, members: Sequence[Member]) -> Predictor:
    """Keep only the measures and the columns that the members read."""
    training = bench.training
    used = sorted({k for member in members for k in member.view.channels})
    needed = np.zeros(len(training.columns), dtype=bool)
    for member in members:
        needed |= True if member.conversion.anchors is not None else member.weights.any(axis=1)
    if not needed.any() or any(bench.channels[k].completion is not None for k in used):
        needed[:] = True
    columns = np.flatnonzero(needed)
    required = training.columns[columns]
    source: Any
    if training.layout is None:
        assert training.objects is not None
        measures = {k: training.measures[k] for k in used}
        source = References(measures, training.objects[required], training.attribute_names)
    else:
        guards = list(training.layout.guards)
        for k in used:
            raw, square = training.blocks[k].forward, bench.squares[k].forward
            raw = raw if training.landmarks is None else square
            guards[k] = guards[k] or fit_guard(raw, square, bench.channels[k])
        source = replace(
            training.layout, required=training.layout.required[columns], guards=tuple(guards)
        )
    return Predictor(
        training.classes,
        required,
        training.ids and tuple(training.ids[i] for i in required),
        source,
        {k: bench.channels[k].keep(columns) for k in used},
        tuple(_narrow(member, columns) for member in members),
    )


def _fold(trained: Trained) -> Member:
    """The weighted sum of classifiers on one kernel is one classifier on it."""
    votes = list(zip((r.vote for r in trained.recipes), trained.machines, strict=True))
    coef = reduce(add, (vote * machines.coef for vote, machines in votes))
    # The repair is linear in the row, so fold it into the weights once.
    weights, offset = trained.repair.pull_back(coef)
    weights = weights.toarray() if sparse.issparse(weights) else weights
    intercept = offset + sum(vote * machines.intercept for vote, machines in votes)
    conversion = trained.conversion
    if conversion.features is not None:  # linear as well
        assert conversion.anchors is not None
        weights, conversion = conversion.anchors.T @ weights, conversion.features
    return Member(trained.view, conversion, weights, intercept)


def _merge(members: Sequence[Member]) -> list[Member]:
    """Add up the members that convert rows in the same way."""

    def key(member: Member) -> tuple[Any, ...]:
        conversion = member.conversion
        return member.view, conversion.name, conversion.kind, conversion.gamma, conversion.scale

    return [
        replace(
            group[0],
            weights=reduce(add, (member.weights for member in group)),
            intercept=reduce(add, (member.intercept for member in group)),
        )
        for group in grouped(members, key)
    ]


def _narrow(member: Member, columns: np.ndarray) -> Member:
    anchors = member.conversion.anchors
    if anchors is None:
        return replace(member, weights=member.weights[columns])
    kept = np.flatnonzero(member.weights.any(axis=1))
    conversion = replace(member.conversion, anchors=anchors[kept])
    return replace(member, conversion=conversion, weights=member.weights[kept])


def _named(error: InseparableError, classes: np.ndarray) -> ValueError:
    first, second = (str(classes[code]) for code in error.pair)
    return InputError(
        f"The classes {first!r} and {second!r} are inseparable (not separable by this kernel), so "
        "a hard margin, C=inf, has no solution. Use a finite C, and look for duplicate objects "
        "with different labels."
    )
