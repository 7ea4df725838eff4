"""The rival that most people would try first: an SVC on the matrix as it is, with a tuned C."""

from dataclasses import replace

import numpy as np

from simsvc.evaluation.outputs import Outputs
from simsvc.kernels.converted import Family
from simsvc.kernels.views import View
from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.model.recipe import Recipe, solve
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.block import Block, chunks
from simsvc.schemes.one_against_one import OneAgainstOne
from simsvc.search.folds import make_folds, make_splits

# In units of the inverse variance of the kernel. The first serves if nothing can be held out.
CS = (10.0, 1.0, 100.0, 1000.0)
# The folds end once they have held out this many objects.
FOLDS, ENOUGH = 3, 200


def consult_unrepaired(
    training: TrainingSet, view: View, rows: dict[int, Block], groups: np.ndarray | None
) -> Outputs:
    """The outputs for cleaned rows, after C and the calibration were found on folds."""
    known, k = training.proximities, len(training.scheme.classes)
    training = replace(training, scheme=OneAgainstOne(training.scheme.classes), weights=None)
    repair = "clip" if known.fixed_columns else "none"  # landmarks have no unrepaired form
    recipes = [Recipe(Family(view), repair, C, relative=True) for C in CS]
    splits = make_splits(FOLDS, training.codes, groups, known.cleaning.seed, 1)
    found, held_out = [], np.empty(0, dtype=int)
    for fold in make_folds(replace(training, proximities=known.for_folds()), splits):
        each = _logits(fold.training, recipes, fold.rows)
        found.append([Outputs.of(z, None, fold.training.scheme.classes, k).scores for z in each])
        if len(held_out := np.concatenate([held_out, fold.held_out])) >= ENOUGH:
            break
    best, calibration = 0, Calibration()
    if found:
        logits, codes = np.concatenate(found, axis=1), training.codes[held_out]
        best = int((logits.argmax(axis=2) == codes).sum(axis=1).argmax())
        calibration = fit_calibration(logits[best], codes, np.ones(len(codes)), len(codes), False)
    (scores,) = _logits(training, recipes[best : best + 1], rows)
    chances = calibration.probabilities(calibration.slope / 2 * scores)
    return Outputs(scores[:, 1] - scores[:, 0] if k == 2 else scores, chances)


def _logits(
    training: TrainingSet, recipes: list[Recipe], rows: dict[int, Block]
) -> list[np.ndarray]:
    """Objects × classes for each recipe; they differ only in C."""
    (solved,), scheme = solve(training, recipes), training.scheme
    values = solved.repaired.replay.apply(solved.converted.rows(rows))
    parts = [values[part] for part in chunks(len(values), scheme.n_problems)]
    machines = dict(zip(solved.recipes, solved.machines, strict=True))
    return [
        np.concatenate([scheme.logits(2 * (part @ m.coef + m.intercept)) for part in parts])
        for m in map(machines.__getitem__, recipes)
    ]
