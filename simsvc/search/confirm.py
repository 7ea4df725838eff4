"""Running the finalists through real folds, in which nothing has seen the held-out objects."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from similarities.runtime.progress import Progress
from simsvc.errors import InputError
from simsvc.model.recipe import Recipe, by_family, solve
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.hits import Hits
from simsvc.proximities.kind import SIMILARITY
from simsvc.search.folds import Fold
from simsvc.search.screen import in_turns

FOLDS_AT_ONCE = 5


class HeldOut(NamedTuple):
    """What the finalists made of the held-out objects of all folds, end to end.

    Attributes
    ----------
    rows, folds : each object, and the number of its fold
    outputs : finalists × objects × classes
    nearest : finalists × objects: the class of the nearest training object in their views
    Cs : the mean of what the solver was given
    """

    rows: np.ndarray
    folds: np.ndarray
    outputs: np.ndarray
    nearest: np.ndarray
    Cs: np.ndarray

    def with_neighbor(self, finalist: int) -> "HeldOut":
        """With one more finalist: the nearest neighbor in the view of this one."""
        nearest = self.nearest[[finalist]]
        outputs = np.where(nearest[..., None] == np.arange(self.outputs.shape[2]), 1, -1)
        return self._replace(
            outputs=np.concatenate([self.outputs, outputs], dtype=self.outputs.dtype),
            nearest=np.concatenate([self.nearest, nearest]),
            Cs=np.append(self.Cs, np.nan),
        )


def confirm(
    training: TrainingSet, recipes: Sequence[Recipe], folds: Iterator[Fold], progress: Progress
) -> HeldOut | None:
    """Cross-validate the recipes. Returns None if no fold could be trained and judged."""
    rows: list[np.ndarray] = []
    found: dict[Recipe, list[tuple[np.ndarray, np.ndarray, float]]] = {r: [] for r in recipes}
    while some := list(islice(folds, FOLDS_AT_ONCE)):
        tasks = [(fold, family) for fold in some for family in by_family(fold.training, recipes)]
        for results in in_turns(
            _try_family, tasks, training, (len(training.scheme.classes),), progress
        ):
            for recipe, result in results.items():
                found[recipe].append(result)
        rows += [fold.held_out for fold in some]
    if not rows:
        return None
    outputs, nearest, Cs = zip(
        *(zip(*results, strict=True) for results in found.values()), strict=True
    )
    return HeldOut(
        np.concatenate(rows),
        np.repeat(np.arange(len(rows)), list(map(len, rows))),
        np.array(list(map(np.concatenate, outputs))),
        np.array(list(map(np.concatenate, nearest))),
        np.mean(Cs, axis=1),
    )


def _try_family(
    n_classes: int, task: tuple[Fold, Sequence[Recipe]]
) -> dict[Recipe, tuple[np.ndarray, np.ndarray, float]]:
    (fold, family), results = task, {}
    training = fold.training
    known, present = training.proximities, training.scheme.classes
    view = training.pipeline.fitted(family[0].family.view)
    values = view.apply(fold.rows, known.channels)
    nearness = values.excess if isinstance(values, Hits) else values
    nearness = nearness if view.kind(known.channels) == SIMILARITY else -nearness
    nearest = present[known.codes[known.columns][nearness.argmax(axis=1)]]
    try:
        solutions = list(solve(training, family))
    except InputError:  # a kernel that this fold cannot make says nothing; training would say why
        return dict.fromkeys(
            family, (np.zeros((len(nearest), n_classes), np.float32), nearest, np.nan)
        )
    converted, repaired = None, {}
    for solved in solutions:
        if converted is None:
            converted = solved.converted.operator(values)
        if (repair := solved.repaired.repair) not in repaired:
            replay = solved.repaired.replay
            # Not in more precision than the repair has, which would copy its factors.
            repaired[repair] = replay.apply(
                converted if replay.left is None else np.asarray(converted, replay.left.dtype)
            )
        for recipe, C, machines in zip(solved.recipes, solved.Cs, solved.machines, strict=True):
            coef = machines.coef.toarray() if sparse.issparse(machines.coef) else machines.coef
            scores = training.scheme.scores(repaired[repair] @ coef + machines.intercept)
            results[recipe] = _for_all_classes(scores, present, n_classes), nearest, C
    return results


def _for_all_classes(scores: np.ndarray, present: np.ndarray, n_classes: int) -> np.ndarray:
    """A class that the fold lacks loses against every class that it has."""
    if len(present) == n_classes:
        return scores.astype(np.float32)
    outputs = np.tile(np.minimum(scores.min(axis=1, keepdims=True), -1), n_classes)
    outputs[:, present] = scores
    return outputs.astype(np.float32)
