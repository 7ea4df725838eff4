"""Running the candidates through the folds, and dropping those that fall hopelessly behind."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from similarities.runtime.parallel import map_tasks
from simsvc.errors import InputError
from simsvc.model.recipe import Recipe, Solved, grouped, solve
from simsvc.model.training_set import TrainingSet
from simsvc.schemes.machines import Machines
from simsvc.search.folds import Fold
from simsvc.search.judges import Judge, Outcome, Truth
from simsvc.solvers.sources import among
from simsvc.theory import enclosing_sphere, vc_dimension, vc_risk_bound

# A candidate this many standard errors behind would get no vote even if it fell no further back.
HOPELESS = 3.0
# At most this many decisions are kept for each candidate, to calibrate with.
KEPT_DECISIONS = 1 << 20


@dataclass
class Progress:
    """One candidate's way through the folds. ``Cs`` are the values that the solver was given."""

    Cs: list[float] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    decisions: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Standings:
    """The result of a search, with one entry for each candidate in each array.

    Attributes
    ----------
    lags : the distance behind the best; infinite for a candidate that was dropped
    scores, spreads : over the held-out objects of its folds, and between those folds
    decisions, calibration_rows : out-of-fold decisions of those who stayed, and their objects
    """

    lags: np.ndarray
    scores: np.ndarray
    spreads: np.ndarray
    n_folds: np.ndarray
    Cs: np.ndarray
    decisions: dict[int, np.ndarray] = field(default_factory=dict)
    calibration_rows: np.ndarray | None = None


def race(
    training: TrainingSet,
    recipes: Sequence[Recipe],
    folds: Iterable[Fold],
    n_splits: int,
    judge: Judge,
) -> Standings | None:
    """Cross-validate the recipes. Returns None if no fold could be trained and judged."""
    k = len(training.scheme.classes)
    keep = max(KEPT_DECISIONS // (k * (k - 1) // 2 * max(n_splits, 1)), 1)
    records = {recipe: Progress() for recipe in recipes}
    running, lags = list(recipes), np.zeros(len(recipes))
    held_out: list[np.ndarray] = []

    def truth(parts: Sequence[np.ndarray]) -> Truth:
        rows = np.concatenate(parts)
        weights = None if training.weights is None else training.weights[rows]
        weights = weights if weights is not None and weights.any() else None
        return Truth(
            training.scheme.classes, training.codes[rows], weights, len(rows) / len(set(rows))
        )

    def judged() -> np.ndarray:
        return judge.lags([Outcome.joined(records[r].outcomes) for r in running], truth(held_out))

    judged_at = 0
    for fold in folds:
        held_out.append(fold.held_out)
        _fit_views(fold.training, running)
        families = grouped(running, lambda recipe: recipe.family)
        shared = fold, training.codes[fold.held_out], k, keep
        for results in map_tasks(_try_family, families, training.solving.n_jobs, shared):
            for recipe, C, outcome, decisions in results:
                records[recipe].Cs.append(C)
                records[recipe].outcomes.append(outcome)
                records[recipe].decisions.append(decisions)
        seen = sum(map(len, held_out))
        if seen >= max(1.2 * judged_at, 20):  # not after every fold of a leave-one-out
            judged_at, lags = seen, judged()
            for recipe in np.array(running)[lags > HOPELESS]:
                records[recipe].decisions.clear()
            running = [r for r, lag in zip(running, lags, strict=True) if not lag > HOPELESS]
    if not held_out:
        return None
    lags = judged()
    if np.isnan(lags).all():
        raise InputError(
            "The scorer is undefined on the held-out objects, perhaps because some class is never "
            "among them. Use another scorer, or leave out classes of one object."
        )

    final = dict(zip(running, lags, strict=True))
    truths = [truth([rows]) for rows in held_out]
    so_far = {n: truth(held_out[:n]) for n in {len(r.outcomes) for r in records.values()}}
    return Standings(
        np.array([final.get(recipe, np.inf) for recipe in recipes]),
        np.array(
            [judge.score(Outcome.joined(r.outcomes), so_far[len(r.Cs)]) for r in records.values()]
        ),
        np.array([_spread(record.outcomes, truths) for record in records.values()]),
        np.array([len(record.outcomes) for record in records.values()]),
        np.array([np.mean(record.Cs) for record in records.values()]),
        {i: np.concatenate(r.decisions) for i, r in enumerate(records.values()) if r.decisions},
        np.concatenate([rows[:keep] for rows in held_out]),
    )


def minimize_risk(training: TrainingSet, recipes: Sequence[Recipe]) -> Standings:
    """Rank the recipes by their VC risk bound on the training set, without any folds."""
    _fit_views(training, recipes)
    families = grouped(recipes, lambda recipe: recipe.family)
    found: dict[Recipe, tuple[float, float]] = {}
    for results in map_tasks(_bound_family, families, training.solving.n_jobs, (training,)):
        found |= results
    risks, Cs = np.array([found[recipe] for recipe in recipes]).T
    n = len(recipes)
    return Standings(risks - risks.min(), -risks, np.full(n, np.nan), np.zeros(n, int), Cs)


def _try_family(
    fold: Fold, codes: np.ndarray, n_classes: int, keep: int, family: Sequence[Recipe]
) -> list[tuple[Recipe, float, Outcome, np.ndarray]]:
    results: list[tuple[Recipe, float, Outcome, np.ndarray]] = []
    converted = None
    present = fold.training.scheme.classes
    for trained in solve(fold.training, family):
        if converted is None:
            converted = trained.converted.rows(fold.rows)
        rows = trained.repaired.replay.apply(converted).astype(float, order="F")
        decisions = np.array(
            [_over_all_pairs(_decide(rows, m), present, n_classes) for m in trained.machines]
        )
        outcomes = Outcome.each(decisions, codes, n_classes)
        kept = [part[:keep].astype(np.float32) for part in decisions]
        results += zip(trained.recipes, trained.Cs, outcomes, kept, strict=True)
    return results


def _decide(rows: np.ndarray, machines: Machines) -> np.ndarray:
    # A dense product has far less overhead, and wastes little while the pairs are few.
    few = len(machines.intercept) < 30
    return rows @ (machines.coef.toarray() if few else machines.coef) + machines.intercept


def _bound_family(
    training: TrainingSet, family: Sequence[Recipe]
) -> dict[Recipe, tuple[float, float]]:
    found: dict[Recipe, tuple[float, float]] = {}
    for trained in solve(training, family):
        risks = _risks(trained, training)
        found.update(zip(trained.recipes, zip(risks, trained.Cs, strict=True), strict=True))
    return found


def _over_all_pairs(decisions: np.ndarray, present: np.ndarray, n_classes: int) -> np.ndarray:
    """A class that the fold lacks loses against every class that it has."""
    if len(present) == n_classes:
        return decisions
    first, second = (np.isin(side, present) for side in np.triu_indices(n_classes, 1))
    full = np.tile(2.0 * second - 2.0 * first, (len(decisions), 1))
    full[:, first & second] = decisions
    return full


def _spread(outcomes: Sequence[Outcome], truths: Sequence[Truth]) -> float:
    """The standard deviation of the accuracy between folds."""
    pairs = zip(outcomes, truths, strict=False)
    return float(np.std([np.mean(o.logits.argmax(axis=1) == t.codes) for o, t in pairs]))


def _fit_views(training: TrainingSet, recipes: Sequence[Recipe]) -> None:
    for recipe in recipes:
        training.pipeline.fitted(recipe.family.view)


def _risks(solved: Solved, training: TrainingSet) -> np.ndarray:
    """The VC risk bound for each C, averaged over the problems.

    The sphere around all objects serves every problem.
    """
    kernel = among(solved.repaired.kernel, np.arange(len(training))).astype(float)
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
